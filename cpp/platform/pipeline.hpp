#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "platform/memory.hpp"

namespace hashgram {

inline constexpr std::size_t kBurst = 32;
inline constexpr std::size_t kLongBurst = 64;
// In pipeline(), at most this many items have been located but not yet used.
inline constexpr std::size_t kInFlight = 2 * kBurst;

// Calls first(i) for each i below `firsts` and second(i) for each below `seconds`, two of each in
// turn.
template <class First, class Second>
void interleave(std::size_t firsts, const First& first, std::size_t seconds, const Second& second) {
  const std::size_t both = std::min(firsts, seconds) & ~std::size_t{1};
  for (std::size_t i = 0; i < both; i += 2) {
    first(i);
    first(i + 1);
    second(i);
    second(i + 1);
  }
#pragma GCC unroll 4
  for (std::size_t i = both; i < firsts; ++i) first(i);
  for (std::size_t i = both; i < seconds; ++i) second(i);
}

// For each i below `count`, prefetches `Lines` cache lines at the address locate(i), and later
// calls use(i).
//
// The prefetches go out in bursts. A prefetch that misses the TLB cannot retire until its page walk
// ends. If prefetches were spread among other work, only two or three walks would fit in the
// reorder buffer at once. But where walks are rare, a long burst overflows the processor's queue of
// misses, and some prefetches are dropped.
//
// It is always inlined, so that the variables that its callbacks capture can stay in registers.
template <unsigned Lines = 1, std::size_t Burst = kBurst, class Locate, class Use>
[[gnu::always_inline]] inline void pipeline(std::size_t count, const Locate& locate,
                                            const Use& use) {
  std::array<const void*, Burst> addresses;
  std::size_t used = 0;
  for (std::size_t first = 0; first < count; first += Burst) {
    const std::size_t size = std::min(Burst, count - first);
    for (std::size_t i = 0; i < size; ++i) addresses[i] = locate(first + i);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < size; ++i) {
      for (unsigned line = 0; line < Lines; ++line)
        prefetch(static_cast<const char*>(addresses[i]) + line * kCacheLine);
    }
    for (; used < first; ++used) use(used);
  }
  for (; used < count; ++used) use(used);
}

}  // namespace hashgram
