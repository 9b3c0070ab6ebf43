// Chooses vector instructions at run time. The rest of the code is compiled for the baseline
// processor.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "platform/simd_portable.hpp"
#ifdef __x86_64__
#include "platform/simd_avx2.hpp"
#elif defined(__aarch64__)
#include "platform/simd_neon.hpp"
#endif

// Put this before a loop whose iterations are independent, if Clang cannot prove that they are.
#ifdef __clang__
#define HASHGRAM_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define HASHGRAM_INDEPENDENT
#endif

namespace hashgram {

// Lists the instruction sets that this processor runs, fastest first. The first is the default.
std::vector<std::string> instruction_sets();
void use_instruction_set(std::string_view name);
bool vectors_enabled();

#ifdef __x86_64__
// `flatten` inlines the kernel and everything it calls into this function, so all of it is compiled
// for AVX2.
template <class Kernel>
HASHGRAM_AVX2 __attribute__((flatten)) void run_with_avx2(const Kernel& kernel) {
  kernel(Avx2{});
}
#endif

// Calls kernel(simd), where the type of `simd` has the operations of Portable.
template <class Kernel>
void dispatch(const Kernel& kernel) {
#ifdef __x86_64__
  if (vectors_enabled()) return run_with_avx2(kernel);
#elif defined(__aarch64__)
  if (vectors_enabled()) return kernel(Neon{});
#endif
  kernel(Portable{});
}

}  // namespace hashgram
