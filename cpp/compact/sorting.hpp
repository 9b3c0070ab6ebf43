// A table's n-grams in the order of a compact trie: by suffix, and then by oldest word.
#pragma once

#include "table/table.hpp"

namespace hashgram::compact {

struct SortedLevel {
  struct Entry {
    WordId word;            // the oldest
    std::uint32_t context;  // an index one order down
    Values values;
  };

  PagedArray<Entry> entries;
  // Below the highest order: where each entry's children begin, and then their number.
  PagedArray<std::uint32_t> first_child;
  PagedArray<std::uint32_t> labels;
  // The log10 of what each adds to the probability of backing off. Empty if any takes some away.
  PagedArray<float> own_log10;
};

// Goes through the orders in turn, since each needs only the two below it.
class Sorter {
 public:
  // Sorts the unigrams.
  Sorter(const Table& table, unsigned threads, SortedLevel& unigrams);

  // Sets the `first_child` of `shorter`, the level last sorted. `middles` is that of the level
  // before it. Throws FormatError if a context is missing, which only damage can cause.
  SortedLevel sort_next(SortedLevel& shorter, std::span<const std::uint32_t> middles);

 private:
  // Where a segment's nodes lie in the sorted level.
  struct Places {
    std::vector<std::uint64_t> first_slot;  // by segment
    PagedArray<std::uint32_t> index;        // by slot
  };

  [[nodiscard]] Places make_places(unsigned order) const;
  void count_children(std::uint32_t parent, SortedLevel& shorter) const;
  void place_children(std::uint32_t parent, const SortedLevel& shorter, SortedLevel& level,
                      Places& places) const;

  const Table* table_;
  unsigned threads_;
  unsigned order_ = 1;
  Places places_;
};

}  // namespace hashgram::compact
