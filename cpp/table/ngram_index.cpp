#include "table/ngram_index.hpp"

#include <algorithm>
#include <stdexcept>

#include "table/nodes.hpp"

namespace hashgram {

NgramIndex::NgramIndex(const Table& table)
    : table_(&table.reader()),
      sizes_(table.order() + 1),
      first_numbers_(table_->buckets().size(), 0) {
  sizes_[1] = table.spec().words;
  for (const Segment& segment : table_->segments().subspan(1)) {
    const unsigned lanes = table_->header().lanes(segment.order);
    for (std::uint64_t at = segment.first_bucket; at < segment.first_bucket + segment.buckets;
         ++at) {
      const std::uint32_t* keys = table_->buckets()[at].cells.data();
      first_numbers_[at] = static_cast<std::uint32_t>(sizes_[segment.order]);
      sizes_[segment.order] += lanes - std::count(keys, keys + lanes, 0);
    }
  }
  if (std::ranges::max(sizes_) > UINT32_MAX)
    throw std::length_error("this takes at most 2^32 n-grams of one order");
}

// A bucket's lanes are filled from the first, so its n-grams have consecutive numbers.
std::uint32_t NgramIndex::number_at(std::uint32_t segment, Node node, unsigned order) const {
  require_sound(node != kNoNode);
  const std::uint32_t number =
      segment == 0 ? node : first_numbers_[table_->bucket_index({segment, node})] + lane_of(node);
  require_sound(number < sizes_[order]);
  return number;
}

void NgramIndex::list(Slice slice, NgramList& list, Array<std::uint32_t>& numbers) const {
  list_nodes(*table_, slice, numbers);
  spell_nodes(*table_, slice.region, numbers, list);
  for (std::uint32_t& entry : numbers) entry = number_at(slice.region, entry, list.order);
}

void NgramIndex::find_all(const WordId* ngrams, unsigned length, std::size_t stride,
                          std::span<std::uint32_t> numbers) const {
  Array<Place> places(numbers.size());
  table_->find_all(ngrams, length, stride, places);
  for (std::size_t i = 0; i < places.size(); ++i)
    numbers[i] = number_at(places[i].segment, places[i].node, length);
}

}  // namespace hashgram
