#pragma once

#include <optional>
#include <span>

#include "platform/system.hpp"
#include "table/image.hpp"
#include "vocab/vocabulary.hpp"

namespace hashgram {

// A read-only view of an image. Opening checks the header and the segments, which is enough to
// keep every later read inside the image, whatever the rest holds.
class Table {
 public:
  struct Place {
    std::uint32_t segment;
    Node node;
  };

  // `image` must start on a cache line and outlive the table. Throws FormatError.
  // With `transient`, it must be a mapped file, which release_pages() then keeps out of memory.
  explicit Table(std::span<const std::byte> image, bool transient = false);

  // For those who read the whole table once under a memory budget, to call as they go.
  void release_pages() const {
    if (transient_) system::release_mapped_pages(std::as_bytes(buckets_));
  }

  [[nodiscard]] const ImageHeader& header() const { return header_; }
  [[nodiscard]] unsigned order() const { return header_.order; }
  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }
  [[nodiscard]] std::span<const std::uint64_t> ngram_counts() const { return ngram_counts_; }
  [[nodiscard]] std::span<const Segment> segments() const { return segments_; }
  [[nodiscard]] std::span<const Values> unigrams() const { return unigrams_; }
  [[nodiscard]] std::span<const Bucket> buckets() const { return buckets_; }

  // The n-gram of `word` and a stored one below the highest order. If absent, its node is kNoNode.
  template <class Simd>
  [[nodiscard]] Place extend(Place suffix, WordId word) const {
    const std::uint32_t index = segments_[suffix.segment].child(word);
    const Segment& segment = segments_[index];
    return {index, find_node<Simd>(segment, &buckets_[segment.first_bucket],
                                   header_.lanes(segment.order), suffix.node, word)};
  }
  // One n-gram, oldest word first. Ids must lie below header().words.
  [[nodiscard]] std::optional<Place> find(std::span<const WordId> ngram) const;
  // The same for many n-grams of one length, `stride` ids apart. An absent one gets kNoNode.
  void find_all(const WordId* ngrams, unsigned length, std::size_t stride,
                std::span<Place> places) const;
  // At the highest order the backoff is kNoContext.
  [[nodiscard]] Values values(Place place) const;

 private:
  void check_segments() const;

  ImageHeader header_;
  ImageLayout layout_;
  std::span<const std::uint64_t> ngram_counts_;
  std::span<const Segment> segments_;
  std::span<const Values> unigrams_;
  std::span<const Bucket> buckets_;
  Vocabulary vocabulary_;
  bool transient_;
};

// The image of a table with the same words, unigrams and rule, and no longer n-grams. Its index of
// words is fuller, and so smaller.
Pages unigram_table(const Table& table);

// The image of the same table with a new spelling for each word.
Pages respelled_table(const Table& table, WordList words);

}  // namespace hashgram
