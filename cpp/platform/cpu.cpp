#include "platform/cpu.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace hashgram {
namespace {

constexpr const char* kPortable = "portable";

const char* best_instruction_set() noexcept {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return "avx2";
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
