// Finds the suffixes that start with a pattern, for many patterns at once.
#pragma once

#include "index/shard.hpp"

namespace hashgram::index {

// So many searches take their steps in turn, which lets their cache misses overlap.
inline constexpr std::size_t kSuffixSearches = 256;

struct SuffixSearch {
  std::span<const std::byte> pattern;  // part of a CodedText
  std::size_t known;  // every suffix in the range starts with so many of the pattern's bytes
  SuffixRange range;
};

// Narrows each range to the suffixes that start with the whole pattern.
void narrow_all(const Shard& shard, std::span<SuffixSearch> searches);

}  // namespace hashgram::index
