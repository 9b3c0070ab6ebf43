// The first step of compressing: sorts the n-grams, and works out what is stored for each.
#pragma once

#include "table/suffix_sorter.hpp"

namespace hashgram::compact {

// The n-grams of one order, sorted by suffix and then by oldest word.
struct SortedLevel {
  PagedArray<SortedNgram> entries;
  // Where the children of each entry begin, plus one final end. It is empty at the highest order.
  PagedArray<std::uint32_t> first_child;
  // The label of an n-gram is the rank of its context among that context's siblings.
  PagedArray<std::uint32_t> labels;
  // The log10 of what each n-gram adds to the probability that backing off would give it. It is
  // empty if some n-gram of the order has less than that probability.
  PagedArray<float> own_log10;
};

SortedLevel sorted_unigrams(const Table& table);

// Sorts the next order, and sets `first_child` in `shorter`, which is the order below. `middles` is
// the `first_child` of the order below that. Throws FormatError if a context is missing, which
// happens only in a damaged table.
SortedLevel sort_order(SuffixSorter& sorter, unsigned order, SortedLevel& shorter,
                       std::span<const std::uint32_t> middles, unsigned threads);

}  // namespace hashgram::compact
