// The bytes of a compact model. docs/file-format.md describes the scheme as a whole.
#pragma once

#include <vector>

#include "compact/code.hpp"
#include "model/values.hpp"
#include "platform/error.hpp"
#include "vocab/ids.hpp"

namespace hashgram::compact {

struct Header {
  std::uint64_t order;
  std::uint64_t unigram_bytes;  // of a table of order 1, which has the words and the rule
};

// One for each order from 2, after the header.
struct LevelHeader {
  std::uint64_t ngrams;
  std::uint64_t block_bytes;
  std::uint32_t probabilities;  // the sizes of the two codebooks
  std::uint32_t backoffs;
  // Whether a stored probability is only what the n-gram adds to that of backing off.
  std::uint32_t interpolates;
  std::uint32_t usual_children;  // 0 or 1
  Code label_code;
  Code probability_code;
  Code backoff_code;

  [[nodiscard]] std::uint64_t blocks() const { return (ngrams + kBlock - 1) / kBlock; }
};
static_assert(sizeof(LevelHeader) == 128);

// A codebook has each value both ways, so that a query computes no power.
struct Weight {
  float log10;
  float linear;
};

// A directory entry is a block's offset, above the label of its first n-gram.
inline constexpr unsigned kLabelBits = 26;
inline constexpr std::uint64_t kLabelMask = (std::uint64_t{1} << kLabelBits) - 1;
static_assert(kMaxWords == kLabelMask + 1);

// A block's fixed part. At the highest order it ends before `backoffs`.
struct BlockHead {
  Planes labels;
  Planes probabilities;
  Planes backoffs;
  std::uint64_t unusual;  // the n-grams that have other than the usual number of children
};
inline constexpr std::size_t kTopHeadBytes = offsetof(BlockHead, backoffs);
// The block's bits end with these two, and an end of that width for each unusual n-gram.
inline constexpr unsigned kFirstChildBits = 40;
inline constexpr unsigned kEndWidthBits = 6;
inline constexpr unsigned kMaxEndWidth = 33;
// As much as can be read from a block's offset, whatever it holds. The blocks are padded by this.
inline constexpr std::size_t kMaxBlockBytes = 1024;
static_assert(sizeof(BlockHead) + (kBlock * (3 * kMaxCodeWidth + kMaxEndWidth) + 64) / 8 + 8 <=
              kMaxBlockBytes);

// The offset of each part. Each starts on a cache line.
struct Offsets {
  struct Level {
    std::size_t probabilities;
    std::size_t backoffs;
    std::size_t directory;
    std::size_t blocks;
  };

  Offsets(const Header& header, WordId words, std::span<const LevelHeader> levels);
  static std::size_t unigrams_at(const Header& header) {
    return round_up(sizeof header + (header.order - 1) * sizeof(LevelHeader), kCacheLine);
  }

  std::size_t first_bigrams;  // a u64 for each word, and one more
  std::vector<Level> levels;
  std::size_t size;
};

}  // namespace hashgram::compact
