#pragma once

#include <vector>

#include "table/listing.hpp"

namespace hashgram {

// Numbers the n-grams of each order from 0, with no gaps, so that data about them can be kept in
// plain arrays. The numbers follow the order of listing, and a unigram's number is its word id.
class NgramIndex {
 public:
  // The table must outlive the index. Throws std::length_error if an order has 2^32 n-grams or
  // more.
  explicit NgramIndex(const Table& table);

  [[nodiscard]] std::size_t size(unsigned order) const { return sizes_[order]; }

  // Lists a slice as list_ngrams() does, and also gives the number of each n-gram.
  void list(Slice slice, NgramList& list, Array<std::uint32_t>& numbers) const;
  // Gives the numbers of n-grams of one length that start `stride` ids apart. They must all be in
  // the table; if one is not, the table is taken to be damaged, and this throws FormatError.
  void find_all(const WordId* ngrams, unsigned length, std::size_t stride,
                std::span<std::uint32_t> numbers) const;

 private:
  [[nodiscard]] std::uint32_t number_at(std::uint32_t segment, std::uint32_t node,
                                        unsigned order) const;

  const TableReader* table_;
  std::vector<std::uint64_t> sizes_;    // by order
  Array<std::uint32_t> first_numbers_;  // of the first n-gram in each bucket
};

}  // namespace hashgram
