// The sixteen caches, and arithmetic on all of them at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hashgram {

// What a cache counts: a word alone, after one word, after two, or two places after a word.
enum Pattern : std::uint8_t { kUnigram, kBigram, kTrigram, kSkipBigram, kPatterns };

// Caches of one pattern differ in how fast they forget, and in their weights.
inline constexpr std::size_t kCaches = 16;
constexpr Pattern pattern_of(std::size_t cache) {
  return cache < 8 ? kUnigram : cache < 12 ? kBigram : cache < 14 ? kTrigram : kSkipBigram;
}

// A number for each cache. The order of all arithmetic is fixed, so every instruction set gives the
// same bits.
struct alignas(64) PerCache {
  using Half = float __attribute__((vector_size(32)));
  Half words;
  Half phrases;

  [[nodiscard]] float at(std::size_t cache) const {
    return cache < 8 ? words[cache] : phrases[cache - 8];
  }
  void set(std::size_t cache, float value) {
    if (cache < 8)
      words[cache] = value;
    else
      phrases[cache - 8] = value;
  }

  [[nodiscard]] float sum() const {
    const Half both = words + phrases;
    const auto four = __builtin_shufflevector(both, both, 0, 1, 2, 3) +
                      __builtin_shufflevector(both, both, 4, 5, 6, 7);
    const auto two = four + __builtin_shufflevector(four, four, 2, 3, 2, 3);
    return two[0] + two[1];
  }
};
static_assert(sizeof(PerCache) == kCaches * sizeof(float));

inline PerCache operator+(const PerCache& a, const PerCache& b) {
  return {a.words + b.words, a.phrases + b.phrases};
}
inline PerCache operator*(const PerCache& a, const PerCache& b) {
  return {a.words * b.words, a.phrases * b.phrases};
}
inline PerCache operator*(const PerCache& a, float factor) {
  return {a.words * factor, a.phrases * factor};
}

// Takes each cache's number from *source(its pattern).
template <class Source>
PerCache by_pattern(const Source& source) {
  const PerCache::Half longer = __builtin_shufflevector(
      source(kTrigram)->phrases, source(kSkipBigram)->phrases, 0, 1, 2, 3, 4, 5, 14, 15);
  return {source(kUnigram)->words,
          __builtin_shufflevector(source(kBigram)->phrases, longer, 0, 1, 2, 3, 12, 13, 14, 15)};
}

}  // namespace hashgram
