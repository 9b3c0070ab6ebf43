// A shard is the text and the suffix array of some consecutive documents. See docs/file-format.md.
#pragma once

#include <algorithm>
#include <bit>

#include "index/code.hpp"
#include "index/samples.hpp"

namespace hashgram::index {

// With at most four bytes for each, a position fits 32 bits.
inline constexpr std::size_t kMostShardSymbols = (std::size_t{1} << 30) - 64;

struct ShardHeader {
  std::uint32_t symbols;  // the tokens and the boundaries, each of which starts a suffix
  std::uint32_t text_bytes;
  std::uint32_t documents;
  std::uint32_t line_ends;  // those inside documents for which the text has no token

  [[nodiscard]] unsigned position_bits() const { return std::bit_width(text_bytes); }
  [[nodiscard]] std::size_t samples() const { return round_up(symbols, kSampling) / kSampling; }
};
static_assert(sizeof(ShardHeader) == 16);

// The offset of each part of a shard's image.
struct ShardOffsets {
  explicit ShardOffsets(const ShardHeader& header);

  std::size_t boundaries, line_ends, samples, text, suffixes, size;
};

// The suffixes [first, end) of a shard, which start with the same tokens.
struct SuffixRange {
  std::uint32_t first, end;

  [[nodiscard]] std::uint32_t size() const { return end - first; }
};

// A position is an offset in the text's bytes. Damaged bytes cannot make it read out of bounds.
class Shard {
 public:
  // Throws FormatError if the image does not have the size that its header implies.
  explicit Shard(std::span<const std::byte> image);

  [[nodiscard]] const ShardHeader& header() const { return header_; }
  [[nodiscard]] SuffixRange all() const { return {0, header_.symbols}; }
  // The position of the boundary before each document, and of the last one.
  [[nodiscard]] std::span<const std::uint32_t> boundaries() const { return boundaries_; }
  // The position of the first token of each line that follows another line of its document.
  [[nodiscard]] std::span<const std::uint32_t> line_ends() const { return line_ends_; }
  // Tells how many samples are below each key.
  void rank_samples(std::span<const std::uint64_t> keys, std::uint32_t* ranks) const {
    tree_.rank(samples_, keys, ranks);
  }

  [[nodiscard]] const std::byte* entry(std::uint32_t suffix) const {
    return suffixes_ + std::uint64_t{suffix} * position_bits_ / 8;
  }
  [[nodiscard]] std::uint32_t position(std::uint32_t suffix) const {
    return read_bits(suffixes_, std::uint64_t{suffix} * position_bits_, position_bits_);
  }
  // At least a key can be read from the result.
  [[nodiscard]] const std::byte* text(std::uint64_t position) const {
    return text_ + std::min<std::uint64_t>(position, header_.text_bytes);
  }
  [[nodiscard]] WordId token(std::uint64_t position) const {
    return first_token(load_key(text(position)));
  }
  // Calls visit(position, token) for the tokens that start in [first, end).
  template <class Visit>
  void for_each_token(std::uint64_t first, std::uint64_t end, const Visit& visit) const {
    for (end = std::min<std::uint64_t>(end, header_.text_bytes); first < end;) {
      const WordId id = token(first);
      visit(static_cast<std::uint32_t>(first), id);
      first += extra_bytes(id) + 1;
    }
  }
  // A boundary belongs to the document that it opens, and the last one to the last document.
  [[nodiscard]] std::uint32_t document_at(std::uint32_t position) const;

 private:
  ShardHeader header_{};
  unsigned position_bits_;
  std::span<const std::uint32_t> boundaries_, line_ends_;
  SampleTree tree_;
  const std::uint64_t* samples_;
  const std::byte* text_;
  const std::byte* suffixes_;
};

}  // namespace hashgram::index
