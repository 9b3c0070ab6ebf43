#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "platform/memory.hpp"

namespace hashgram {

inline constexpr std::size_t kBurst = 32;
// In pipeline() and stream(), at most this many items have been located but not yet used.
inline constexpr std::size_t kInFlight = 2 * kBurst;

// For each i below `count`, prefetches the address locate(i), and later calls use(i).
//
// The prefetches go out in bursts. A prefetch that misses the TLB cannot retire until its page walk
// ends. If prefetches were spread among other work, only two or three walks would fit in the
// reorder buffer at once. But where walks are rare, a long burst overflows the processor's queue of
// misses, and some prefetches are dropped.
//
// It is always inlined, so that the variables that its callbacks capture can stay in registers.
template <class Locate, class Use>
[[gnu::always_inline]] inline void pipeline(std::size_t count, const Locate& locate,
                                            const Use& use) {
  std::array<const void*, kBurst> addresses;
  std::size_t used = 0;
  for (std::size_t first = 0; first < count; first += kBurst) {
    const std::size_t size = std::min(kBurst, count - first);
    for (std::size_t i = 0; i < size; ++i) addresses[i] = locate(first + i);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < size; ++i) prefetch(addresses[i]);
    for (; used < first; ++used) use(used);
  }
  for (; used < count; ++used) use(used);
}

// Works like pipeline(), but prefetches between each call of locate() and the next of use(). That
// is faster if both are only a few dozen instructions long, since they then run during the page
// walks.
template <class Locate, class Use>
[[gnu::always_inline]] inline void stream(std::size_t count, const Locate& locate, const Use& use) {
  // A prefetch waits for a few items, so that its address is ready when it enters the processor.
  constexpr std::size_t kFetchDelay = 4;
  constexpr std::size_t kUseDelay = kBurst;
  std::array<const void*, kFetchDelay> addresses;
  const auto fetch = [&](std::size_t i) { prefetch(addresses[i % kFetchDelay]); };
  const auto start = [&](std::size_t i) { addresses[i % kFetchDelay] = locate(i); };
  const std::size_t ahead = std::min(count, kUseDelay);
  for (std::size_t i = 0; i < ahead; ++i) {
    if (i >= kFetchDelay) fetch(i - kFetchDelay);
    start(i);
  }
  for (std::size_t i = ahead; i < count; ++i) {
    fetch(i - kFetchDelay);
    start(i);
    use(i - kUseDelay);
  }
  for (std::size_t i = count - std::min(count, kFetchDelay); i < count; ++i) fetch(i);
  for (std::size_t i = count - ahead; i < count; ++i) use(i);
}

}  // namespace hashgram
