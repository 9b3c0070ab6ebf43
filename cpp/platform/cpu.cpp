#include "platform/cpu.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace hashgram {
namespace {

constexpr const char* kPortable = "portable";

#ifdef __x86_64__
// This asks the processor directly, because on Windows __builtin_cpu_supports needs a library that
// is not linked.
__attribute__((target("xsave"))) bool runs_avx2() noexcept {
  constexpr unsigned kSavedVectors = 0b110;
  constexpr unsigned kWanted = bit_AVX2 | bit_BMI | bit_BMI2;
  unsigned a = 0, b = 0, c = 0, d = 0;
  return __get_cpuid(1, &a, &b, &c, &d) != 0 && (c & bit_OSXSAVE) != 0 &&
         (_xgetbv(0) & kSavedVectors) == kSavedVectors &&
         __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & kWanted) == kWanted;
}
#endif

const char* best_instruction_set() noexcept {
#ifdef __x86_64__
  if (runs_avx2()) return "avx2";
#elif defined(__aarch64__)
  return "neon";
#endif
  return nullptr;
}

std::atomic<bool> enabled{best_instruction_set() != nullptr};

}  // namespace

std::vector<std::string> instruction_sets() {
  if (const char* best = best_instruction_set()) return {best, kPortable};
  return {kPortable};
}

void use_instruction_set(std::string_view name) {
  if (std::ranges::count(instruction_sets(), name) == 0) {
    throw std::invalid_argument("this processor cannot run " + std::string(name));
  }
  enabled = name != kPortable;
}

bool vectors_enabled() { return enabled.load(std::memory_order_relaxed); }

}  // namespace hashgram
