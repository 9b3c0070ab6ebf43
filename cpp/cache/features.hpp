// What is known about each token of a text before any weight is applied.
#pragma once

#include "cache/weights.hpp"

namespace hashgram {

// A token's features pick rows of weights, which are multiplied together.
using FeatureRows = std::array<std::uint32_t, 4>;

inline constexpr std::uint32_t kSurprisals = 16;   // halves of a log10
inline constexpr std::uint32_t kMatchLengths = 6;  // of the model's n-gram
inline constexpr std::uint32_t kRepeats = 8;       // how much of the latest text is a repetition
inline constexpr std::uint32_t kUses = 8;       // how often the last two words have occurred before
inline constexpr std::uint32_t kFollowers = 4;  // and how many different words followed them
inline constexpr std::uint32_t kGapSizes = 9;   // powers of four

// Where each table of rows starts.
inline constexpr std::uint32_t kLastScoreRows = 0;
inline constexpr std::uint32_t kRepeatRows = kLastScoreRows + kSurprisals * kMatchLengths;
inline constexpr std::uint32_t kScoreRows = kRepeatRows + kRepeats * kUses * kFollowers;
inline constexpr std::uint32_t kGapRows = kScoreRows + kSurprisals * kMatchLengths;
inline constexpr std::uint32_t kWordRows = kGapRows + kGapSizes * kGapSizes;
inline constexpr std::uint32_t kMostCacheRows = 1 << 16;

// The rows that each kind of word has, from kWordRows on.
enum WordRow : std::uint8_t { kAsLast, kAsSecondLast, kAsCounted, kAsBeforeCounted, kRowsPerKind };

// What is known before a token is seen. Only this may decide how far each cache is trusted, or else
// the probabilities would not sum to 1.
struct ContextFeatures {
  Gaps gaps;  // since the token's context
  FeatureRows trust;
};

struct TokenFeatures {
  ContextFeatures context;
  Gaps gaps;              // since the token in that context
  FeatureRows increment;  // how much the token adds to each cache
};

}  // namespace hashgram
