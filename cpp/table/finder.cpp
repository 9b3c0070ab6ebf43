#include "table/finder.hpp"

#include "table/layout.hpp"

namespace hashgram {

NgramFinder::NgramFinder(const Table& table)
    : table_(&table.reader()), layout_(std::make_shared<TableLayout>(*table_)) {}

Array<Values> NgramFinder::extend_all(unsigned n, std::span<Place> places,
                                      const WordId* words) const {
  struct Scratch {
    Candidates candidates;
    Found found;
    TableLayout::Search search;
  };
  thread_local const auto scratch = std::make_unique<Scratch>();
  Candidates& candidates = scratch->candidates;
  Found& found = scratch->found;
  Array<Values> values(places.size(), {});
  for (std::size_t first = 0; first < places.size(); first += kWindow) {
    std::size_t count = 0;
    for (std::size_t i = first; i < std::min(places.size(), first + kWindow); ++i) {
      const Segment& segment = table_->segments()[places[i].segment];
      candidates.position[count] = i - first;
      candidates.word[count] = words[i];
      candidates.high[count] = TableLayout::children_of(segment);
      candidates.low[count] = places[i].node;
      count += static_cast<std::size_t>(places[i].is_found());
      places[i].segment = places[i].is_found() ? segment.child(words[i]) : 0;
    }
    dispatch([&]<class Simd>(Simd) {
      layout_->extend<Simd>(n, count, candidates, found, scratch->search);
    });
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t i = first + candidates.position[k];
      const std::uint32_t missing =
          0 - static_cast<std::uint32_t>(found.log10[k] == Found::kNothing);
      places[i].node = candidates.low[k] | missing;
      values[i] = {std::bit_cast<float>(found.log10[k] & ~missing),
                   std::bit_cast<float>(found.backoff[k] & ~missing)};
    }
  }
  return values;
}

}  // namespace hashgram
