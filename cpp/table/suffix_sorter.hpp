// Lists the n-grams of a table in the order that a trie needs.
#pragma once

#include <vector>

#include "table/table.hpp"

namespace hashgram {

struct SortedNgram {
  WordId word;            // the oldest word
  std::uint32_t context;  // 0 at first; room for the caller to note the position of the context
  Values values;
};

// Sorts one order at a time: first by the position of each n-gram's suffix in the order below, and
// then by its oldest word. Unigrams are in the order of their ids. The n-grams that share a suffix,
// which are called its children, thus lie together.
class SuffixSorter {
 public:
  // The table must outlive the sorter.
  SuffixSorter(const Table& table, unsigned threads);

  // Returns the bigrams on the first call, then the trigrams, and so on. The children of n-gram i
  // of the order below run from first_child[i] up to first_child[i + 1].
  PagedArray<SortedNgram> next_order(PagedArray<std::uint32_t>& first_child);

 private:
  // Gives the sorted position of each n-gram of one order, from its segment and its slot.
  struct Places {
    std::vector<std::uint64_t> first_slot;  // by segment
    PagedArray<std::uint32_t> index;        // by slot
  };

  [[nodiscard]] Places make_places(unsigned order) const;
  void count_children(std::uint32_t parent, std::span<std::uint32_t> first_child) const;
  void place_children(std::uint32_t parent, std::span<const std::uint32_t> first_child,
                      std::span<SortedNgram> entries, Places& places) const;

  const TableReader* table_;
  unsigned threads_;
  unsigned order_ = 1;  // the order that was sorted last
  std::uint64_t size_;  // its number of n-grams
  Places places_;
};

}  // namespace hashgram
