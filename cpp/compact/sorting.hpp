// The first step of compressing: sorts the n-grams, and works out what is stored for each. It holds
// only small ranges of them in memory, and keeps the rest in a store.
#pragma once

#include "shuffle/sorting.hpp"
#include "shuffle/tape.hpp"
#include "table/children.hpp"

namespace hashgram::compact {

struct SortedNgram {
  std::uint32_t suffix;  // its position in the order below
  WordId word;           // the oldest word
  std::uint32_t label;   // the rank of its context among that context's siblings
  float probability;     // the log10 to store, which may be only of what it adds to backing off
  float backoff;         // not set at the highest order
};

// The n-grams of one order, sorted by suffix and then by oldest word.
struct SortedLevel {
  SortedLevel(Store& store, unsigned order);
  [[nodiscard]] std::uint64_t size() const { return range_starts.back(); }

  unsigned order;
  bool interpolates = false;  // whether no n-gram has less than backing off would give it
  Tape<SortedNgram> entries;
  // For each n-gram of the order below, where its children begin here, and then one final end.
  Tape<std::uint32_t> families;
  KeyRanges ranges;                      // of (suffix, word)
  Array<std::uint64_t> range_starts{0};  // the position of each range, and then one final end
};

class LevelSorter {
 public:
  // All three must outlive the sorter.
  LevelSorter(const Table& table, Store& store, const Allowance& allowance);

  SortedLevel unigrams();
  // Sorts the order above the one that was sorted last. Throws FormatError if the table is damaged.
  SortedLevel next(const SortedLevel& shorter);

 private:
  [[nodiscard]] bool is_top(unsigned order) const { return order == table_->order(); }
  [[nodiscard]] std::uint64_t ngrams(unsigned order) const {
    return table_->ngram_counts()[order - 1];
  }
  [[nodiscard]] std::size_t range_size(unsigned order) const;
  KeyRanges start_listing(unsigned order);
  void list_children(const SortedLevel& shorter, SortedLevel& level) const;
  void find_contexts(const SortedLevel& shorter, SortedLevel& level) const;
  void sort_ranges(const SortedLevel& shorter, SortedLevel& level);

  const Table* table_;
  Store* store_;
  const Allowance* allowance_;
  std::unique_ptr<ChildLister> lister_;  // of the next order
};

}  // namespace hashgram::compact
