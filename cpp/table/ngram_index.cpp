#include "table/ngram_index.hpp"

#include <algorithm>
#include <stdexcept>

#include "platform/parallel.hpp"
#include "platform/pipeline.hpp"
#include "platform/simd_portable.hpp"
#include "table/nodes.hpp"

namespace hashgram {
namespace {

// Calls visit(nodes, how many came before them) for each slice of a segment.
template <class Visit>
void for_each_slice(const TableReader& table, std::uint32_t segment, const Visit& visit) {
  Array<Node> nodes;
  std::size_t done = 0;
  for (const Slice slice : slices_of_segment(table, segment)) {
    list_nodes(table, slice, nodes);
    visit(nodes, std::exchange(done, done + nodes.size()));
    poll_interrupt();
  }
}

}  // namespace

NgramIndex::NgramIndex(const Table& table, unsigned threads)
    : table_(&table.reader()),
      runs_(table.order() + 1),
      regions_(table_->segments().size()),
      earlier_(table_->buckets().size()) {
  parallel_for(regions_.size(), threads, [&](std::uint32_t index) {
    const Segment& segment = table_->segments()[index];
    const unsigned lanes = table_->header().lanes(segment.order);
    std::uint32_t size = index == 0 ? table.spec().words : 0;
    for (std::uint64_t i = 0; index > 0 && i < segment.buckets; ++i) {
      const std::uint32_t* keys = table_->buckets()[segment.first_bucket + i].cells.data();
      earlier_[segment.first_bucket + i] = size;
      size += lanes - std::popcount(Portable::equal_lanes(keys, 0) & ~(~0U << lanes));
    }
    regions_[index] = {0, size, index, segment.parent};
  });
  for (NgramRun& run : regions_) {
    Array<NgramRun>& runs = runs_[table_->segments()[run.region].order];
    run.begin = runs.empty() ? 0 : runs.back().end;
    if (__builtin_add_overflow(run.begin, run.end, &run.end))
      throw std::length_error("this takes at most 2^32 n-grams of one order");
    runs.push_back(run);
  }
}

// A bucket's lanes are filled from the first, so its n-grams have consecutive numbers.
std::uint32_t NgramIndex::number_at(Place place) const {
  const NgramRun& run = regions_[place.segment];
  const std::uint32_t rank =
      place.segment == 0 ? place.node : earlier_[table_->bucket_index(place)] + lane_of(place.node);
  require_sound(rank < run.size());
  return run.begin + rank;
}

Array<Values> NgramIndex::values(const NgramRun& run) const {
  Array<Values> values(run.size());
  for_each_slice(*table_, run.region, [&](std::span<const Node> nodes, std::size_t done) {
    for (const Node node : nodes) values[done++] = table_->values({run.region, node});
  });
  return values;
}

void NgramIndex::link(const NgramRun& run, WordId* words, std::uint32_t* suffixes) const {
  for_each_slice(*table_, run.region, [&](std::span<Node> nodes, std::size_t done) {
    step_to_suffixes(*table_, run.region, nodes, words + done, 1);
    for (const Node node : nodes) suffixes[done++] = number_at({run.parent, node});
  });
}

void NgramIndex::number_all(std::span<const Place> places, std::uint32_t* numbers) const {
  require_sound(std::ranges::all_of(places, &Place::is_found));
  pipeline(
      places.size(),
      [&](std::size_t i) {
        return earlier_.data() + (places[i].segment == 0 ? 0 : table_->bucket_index(places[i]));
      },
      [&](std::size_t i) { numbers[i] = number_at(places[i]); });
}

}  // namespace hashgram
