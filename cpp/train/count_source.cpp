#include "train/count_source.hpp"

#include <stdexcept>

namespace hashgram {

TableCounts::TableCounts(const Table& table, std::uint64_t weight)
    : CountSource(weight), table_(&table) {
  if (table.spec().rule.kind != Rule::Kind::kCounts)
    throw std::invalid_argument("the table does not hold counts");
}

bool TableCounts::is_complete() const {
  return table_->spec().closes_sentences && table_->spec().rule.log10 != kCutCountsRule.log10;
}

std::uint64_t TableCounts::size(unsigned order) const {
  if (order > table_->order())
    throw std::invalid_argument("the table does not hold counts of that order");
  return table_->ngram_counts()[order - 1];
}

WordList TableCounts::words(std::uint32_t /*word_list*/, Array<std::uint64_t>& counts) const {
  counts.resize(table_->spec().words);
  std::ranges::transform(table_->unigrams(), counts.begin(), as_count);
  return words_of(table_->vocabulary());
}

SliceGroups TableCounts::groups(unsigned order, std::size_t capacity) const {
  return slice_groups(*table_, order, capacity);
}

std::vector<Slice> TableCounts::sample(unsigned order, std::uint64_t one_in) const {
  std::vector<Slice> slices = slices_of(*table_, order);
  for (Slice& slice : slices) slice = sample_of(slice, one_in);
  return slices;
}

std::uint32_t TableCounts::list(Slice slice, NgramList& ngrams) const {
  list_ngrams(*table_, slice, ngrams);
  table_->release_pages();
  return 0;
}

}  // namespace hashgram
