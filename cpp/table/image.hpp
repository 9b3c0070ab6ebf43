// The parts of a table's image, which is the same in memory and in a model file.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "platform/error.hpp"
#include "table/segment.hpp"
#include "table/spec.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

static_assert(std::endian::native == std::endian::little);

struct ImageHeader {
  std::uint32_t order;
  std::uint32_t words;
  std::uint32_t spellings;  // the words, plus any markers that are not among them
  std::uint32_t closes_sentences;
  Rule rule;
  std::uint64_t word_slots;
  std::uint64_t text_bytes;
  std::uint64_t segments;
  std::uint64_t buckets;

  [[nodiscard]] unsigned lanes(unsigned n) const {
    return n == order && rule.kind != Rule::Kind::kCounts ? kTopLanes : kLanes;
  }
};
static_assert(sizeof(ImageHeader) == 56);

// The offset of each part. The parts follow the header in this order, and each starts on a cache
// line.
struct ImageOffsets {
  explicit ImageOffsets(const ImageHeader& header);

  std::size_t ngram_counts;  // a u64 for each order
  std::size_t segments;      // the first stands for the unigrams
  std::size_t unigrams;      // Values by word id
  std::size_t word_slots;
  std::size_t word_offsets;
  std::size_t word_text;
  std::size_t buckets;
  std::size_t size;
};

// Makes the header of a table that has no segments yet.
ImageHeader header_for(const TableSpec& spec);

// Writes everything that comes before the buckets. `front` must be zeroed.
void write_front(const ImageHeader& header, std::span<const std::uint64_t> ngram_counts,
                 std::span<const Segment> segments, std::span<const Values> unigrams,
                 const WordList& spellings, std::span<std::byte> front);

}  // namespace hashgram
