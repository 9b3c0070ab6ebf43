// Stores that go past the cache. An ordinary store first reads its line from memory, so for output
// that is far larger than the cache these halve the traffic.
#pragma once

#include <algorithm>
#include <cstddef>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace hashgram {

// Copies 16 floats to a place that starts a cache line.
inline void stream_line(const float* from, float* to) {
#ifdef __x86_64__
  for (std::size_t i = 0; i < 16; i += 4) _mm_stream_ps(to + i, _mm_loadu_ps(from + i));
#else
  std::copy_n(from, 16, to);
#endif
}

// Call this before anything else reads or writes what was streamed.
inline void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace hashgram
