// The parts of a compact model's image. docs/file-format.md explains the scheme.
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

// One of these follows the header for each order from 2 up.
struct LevelHeader {
  std::uint64_t ngrams;
  std::uint64_t block_bytes;
  std::uint32_t probabilities;  // the sizes of the two codebooks
  std::uint32_t backoffs;
  // If this is 1, a stored probability is only what the n-gram adds to the probability of backing
  // off.
  std::uint32_t interpolates;
  std::uint32_t usual_children;  // 0 or 1
  Code label_code;
  Code probability_code;
  Code backoff_code;

  [[nodiscard]] std::uint64_t blocks() const { return (ngrams + kBlock - 1) / kBlock; }
};
static_assert(sizeof(LevelHeader) == 128);

// A codebook holds each value both as a logarithm and as itself, so that a query never computes a
// power.
struct Weight {
  float log10;
  float linear;
};

// A directory entry is a block's offset << kLabelBits | the label of its first n-gram.
inline constexpr unsigned kLabelBits = 26;
inline constexpr std::uint64_t kLabelMask = (std::uint64_t{1} << kLabelBits) - 1;
static_assert(kMaxWords == kLabelMask + 1);

// The fixed part of a block. At the highest order it ends before `backoffs`.
struct BlockHead {
  Planes labels;
  Planes probabilities;
  Planes backoffs;
  std::uint64_t unusual;  // a bit for each n-gram with an unusual number of children
};
inline constexpr std::size_t kTopHeadBytes = offsetof(BlockHead, backoffs);
// After its columns, a block has the index of its first child and a width. Then, in that width, it
// has the end of the children of each unusual n-gram.
inline constexpr unsigned kFirstChildBits = 40;
inline constexpr unsigned kEndWidthBits = 6;
inline constexpr unsigned kMaxEndWidth = 33;
// No read goes further than this from a block's offset, even if the block is damaged. This much
// padding follows the last block.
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
