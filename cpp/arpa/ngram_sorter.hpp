#pragma once

#include "shuffle/local_store.hpp"
#include "shuffle/sorting.hpp"
#include "table/listing.hpp"

namespace hashgram {

// Lists a table's n-grams, one order at a time, sorted by their first word, then by their second,
// and so on. Words are compared byte by byte.
class NgramSorter {
 public:
  // The table must outlive the sorter.
  NgramSorter(const Table& table, Allowance allowance);

  // Divides an order into parts, which follow each other. Returns their number.
  std::size_t start_order(unsigned order);
  // Threads may list different parts at the same time. A part can be listed only once.
  void list(std::size_t part, NgramList& list);

 private:
  [[nodiscard]] unsigned width() const { return order_ + RowsOf<Values>::kExtra; }
  void read_ranked(Slice slice, NgramList& list, Array<Token>& cells) const;
  [[nodiscard]] KeyRanges choose_ranges() const;

  const Table* table_;
  Allowance allowance_;
  LocalStore store_;
  Array<WordId> words_;  // by rank
  Array<Token> ranks_;   // by word
  unsigned order_ = 0;
  std::size_t part_size_ = 0;
};

}  // namespace hashgram
