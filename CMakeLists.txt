cmake_minimum_required(VERSION 3.20)
project(hashgram LANGUAGES CXX)

option(HASHGRAM_WERROR "Treat warnings as errors" OFF)
option(HASHGRAM_EXTENSION "Build the Python extension beside the C++ tests" OFF)
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(HASHGRAM_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "hashgram needs GCC or Clang. In Visual Studio's installer, add the C++ Clang tools.")
endif()

# No fused multiply-add, so that every processor builds the same model.
set(flags -Wall -Wextra -ffp-contract=off -fno-trapping-math -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  list(APPEND flags -Wno-pass-failed)  # a loop that a sanitizer keeps from being vectorized
endif()
if(MSVC)  # clang-cl
  list(TRANSFORM flags PREPEND /clang:)
endif()
add_compile_options(${flags})
if(WIN32)
  add_compile_definitions(NOMINMAX=1)
endif()
if(HASHGRAM_WERROR)
  add_compile_options(-Werror)
endif()
if(HASHGRAM_SANITIZE)
  add_compile_options(-fsanitize=${HASHGRAM_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${HASHGRAM_SANITIZE})
endif()

find_package(Threads REQUIRED)
file(GLOB core_sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/cpp/bindings/[^/]*$")
add_library(hashgram_core STATIC ${core_sources})

# Most of the compiler's time would go into reading the same headers again, so each folder is
# compiled as one unit. Names in anonymous namespaces must therefore differ within a folder.
# -DCMAKE_UNITY_BUILD=OFF compiles the files one by one.
foreach(source IN LISTS core_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(hashgram_core PROPERTIES UNITY_BUILD_MODE GROUP)

# These files instantiate the scoring kernel. Each stays a unit of its own, so that how the kernel
# is inlined does not depend on the code around it.
set(kernels cpp/table/scorer.cpp cpp/table/finder.cpp cpp/compact/scorer.cpp cpp/kenlm/probing.cpp
    cpp/kenlm/trie.cpp)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Clang's `flatten` goes only one call deep, and would leave most of a kernel without AVX2.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-mllvm;-inline-threshold=20000")
endif()

target_include_directories(hashgram_core PUBLIC cpp)
target_link_libraries(hashgram_core PUBLIC Threads::Threads)

if(SKBUILD OR HASHGRAM_EXTENSION)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  set_target_properties(_core PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(_core PRIVATE hashgram_core)
  target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
  if(HASHGRAM_SANITIZE)  # optimizing the bindings would take minutes
    target_compile_options(_core PRIVATE -O0)
  endif()
  install(TARGETS _core DESTINATION hashgram)
endif()
if(NOT SKBUILD)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
