// The parameters of the caches. docs/file-format.md gives the formula that they enter.
#pragma once

#include <span>
#include <vector>

#include "cache/per_cache.hpp"
#include "vocab/ids.hpp"

namespace hashgram {

// Whatever has not recurred within so many tokens is forgotten, which bounds the memory.
inline constexpr std::uint32_t kCacheWindow = 0xFF00;
// By then it has decayed to e^-16, so a distribution still sums to 1.
inline constexpr float kLongestLifetime = kCacheWindow / 16.0F;

// For each pattern, how many tokens ago something last occurred.
using Gaps = std::array<std::uint16_t, kPatterns>;
inline constexpr std::uint16_t kForgotten = 0xFFFF;

// It never changes, so threads may share it.
class CacheWeights {
 public:
  // A cache's counts fall to 1/e in its lifetime, which is in tokens. `rows` has kCaches numbers
  // for each row that features.hpp lists, and `word_kinds` has an entry for each word of the model.
  // Throws std::invalid_argument if they do not fit together.
  CacheWeights(std::span<const float> lifetimes, std::span<const float> rows,
               std::span<const std::uint16_t> word_kinds);

  [[nodiscard]] std::span<const PerCache> rows() const { return rows_; }
  [[nodiscard]] std::span<const std::uint16_t> word_kinds() const { return word_kinds_; }

  // After a gap, long_decay()[gap / 256] * short_decay()[gap % 256] of a count is left.
  [[nodiscard]] const PerCache* long_decay() const { return long_decay_.data(); }
  [[nodiscard]] const PerCache* short_decay() const { return short_decay_.data(); }

 private:
  std::array<PerCache, 256> short_decay_{};
  std::array<PerCache, 256> long_decay_{};
  std::vector<PerCache> rows_;
  std::vector<std::uint16_t> word_kinds_;
};

}  // namespace hashgram
