#pragma once

#include <bit>
#include <cstdint>

namespace hashgram {

// What a model stores for an n-gram. In a table of counts, the same eight bytes hold the count.
struct Values {
  float log10;
  float log10_backoff;
};

inline std::uint64_t as_count(Values values) { return std::bit_cast<std::uint64_t>(values); }
inline Values from_count(std::uint64_t count) { return std::bit_cast<Values>(count); }

// A backoff of -0 marks an n-gram that is not the context of any longer one, so a query need not
// look for those. A context whose backoff happens to be zero stores +0.
inline constexpr float kNoContext = -0.0F;
inline bool is_no_context(float backoff) {
  return std::bit_cast<std::uint32_t>(backoff) == 1U << 31;
}

}  // namespace hashgram
