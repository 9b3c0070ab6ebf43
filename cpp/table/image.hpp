// The bytes of a table, the same in memory and in a model file.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "platform/error.hpp"
#include "table/segment.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

static_assert(std::endian::native == std::endian::little);

// What a query does when the n-gram with the whole context is absent.
struct Rule {
  enum class Kind : std::uint32_t {
    kBackoff,       // the longest match, plus the backoffs of longer contexts
    kFixedPenalty,  // the longest match, plus `log10` for each word of context given up
    kNoBackoff,     // the whole context's backoff alone, or `log10` if that is absent too
    kCounts,        // none: the table holds counts
  };
  Kind kind = Kind::kBackoff;
  float log10 = 0;
};

struct ImageHeader {
  std::uint32_t order;
  std::uint32_t words;
  std::uint32_t spellings;  // the words, and the markers that are not among them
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

// The offset of each part. They follow the header in this order, each on a cache line.
struct ImageLayout {
  explicit ImageLayout(const ImageHeader& header);

  std::size_t ngram_counts;  // a u64 for each order
  std::size_t segments;      // the first stands for the unigrams
  std::size_t unigrams;      // Values by word id
  std::size_t word_slots;
  std::size_t word_offsets;
  std::size_t word_text;
  std::size_t buckets;
  std::size_t size;
};

// Throws FormatError if what must hold of stored n-grams does not.
inline void require_sound(bool condition) {
  if (!condition) throw FormatError("the n-gram table is damaged");
}

// Sets the header's fields that describe `spellings`, of which the first `words` are in the model.
void describe_vocabulary(ImageHeader& header, const WordList& spellings, WordId words);

// Writes all that comes before the buckets into zeroed memory.
void write_front(const ImageHeader& header, std::span<const std::uint64_t> ngram_counts,
                 std::span<const Segment> segments, std::span<const Values> unigrams,
                 const WordList& spellings, std::span<std::byte> front);

}  // namespace hashgram
