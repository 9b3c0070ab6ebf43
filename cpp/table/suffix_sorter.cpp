#include "table/suffix_sorter.hpp"

#include <numeric>
#include <stdexcept>

#include "platform/parallel.hpp"
#include "platform/pipeline.hpp"
#include "table/nodes.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kSlotsPerPoll = 1 << 16;

// A slot is a node renumbered to close the gaps that unused lane numbers leave.
std::uint32_t slot_of(const Segment& segment, Node node) {
  return segment.order == 1 ? node : (node >> kLaneBits) * kLanes + lane_of(node);
}

std::uint32_t slots_of(const Segment& segment, WordId words) {
  return segment.order == 1 ? words : segment.buckets * kLanes;
}

// Calls visit(segment, node, slot of the suffix, oldest word) for each n-gram whose suffix is in
// segment `index`.
template <class Visit>
void for_each_child(const TableReader& table, std::uint32_t index, const Visit& visit) {
  const Segment& parent = table.segments()[index];
  Array<Node> nodes;
  Array<Node> suffixes;
  Array<WordId> words;
  for (std::uint32_t child = parent.first_child;
       child - parent.first_child < 1U << parent.child_bits; ++child) {
    for (const Slice slice : slices_of_segment(table, child)) {
      list_nodes(table, slice, nodes);
      suffixes = nodes;
      words.resize(nodes.size());
      step_to_suffixes(table, child, suffixes, words.data(), 1);
      for (std::size_t i = 0; i < nodes.size(); ++i)
        visit(child, nodes[i], slot_of(parent, suffixes[i]), words[i]);
      poll_interrupt();
    }
  }
}

}  // namespace

SuffixSorter::SuffixSorter(const Table& table, unsigned threads)
    : table_(&table.reader()),
      threads_(threads),
      size_(table.spec().words),
      places_(make_places(1)) {
  std::iota(places_.index.begin(), places_.index.end(), 0);
}

SuffixSorter::Places SuffixSorter::make_places(unsigned order) const {
  Places places;
  std::uint64_t slots = 0;
  for (const Segment& segment : table_->segments()) {
    places.first_slot.push_back(slots);
    if (segment.order == order && (order == 1 || order < table_->order()))
      slots += slots_of(segment, table_->header().words);
  }
  places.index = PagedArray<std::uint32_t>(slots);
  return places;
}

void SuffixSorter::count_children(std::uint32_t parent,
                                  std::span<std::uint32_t> first_child) const {
  const Segment& segment = table_->segments()[parent];
  Array<std::uint32_t> counts(slots_of(segment, table_->header().words), 0);
  for_each_child(*table_, parent,
                 [&](std::uint32_t, Node, std::uint32_t suffix, WordId) { ++counts[suffix]; });
  Array<std::uint32_t> slots(counts.size() + 1);
  std::size_t used = 0;
  for (std::uint32_t slot = 0; slot < counts.size(); ++slot) {
    slots[used] = slot;
    used += static_cast<std::size_t>(counts[slot] > 0);
  }
  const std::uint32_t* index = &places_.index[places_.first_slot[parent]];
  const bool unigrams = segment.order == 1;
  const Bucket* buckets = table_->buckets().data() + (unigrams ? 0 : segment.first_bucket);
  pipeline(
      used, [&](std::size_t i) { return first_child.data() + index[slots[i]]; },
      [&](std::size_t i) {
        require_sound(unigrams || buckets[slots[i] / kLanes].cells[slots[i] % kLanes] != 0);
        first_child[index[slots[i]]] = counts[slots[i]];
      });
}

void SuffixSorter::place_children(std::uint32_t parent, std::span<const std::uint32_t> first_child,
                                  std::span<SortedNgram> entries, Places& places) const {
  struct Child {
    std::uint32_t suffix;
    WordId word;
    Place place;
  };
  Array<Child> listed;
  Array<std::uint32_t> ends(slots_of(table_->segments()[parent], table_->header().words) + 1, 0);
  for_each_child(*table_, parent,
                 [&](std::uint32_t segment, Node node, std::uint32_t suffix, WordId word) {
                   listed.push_back({suffix, word, {segment, node}});
                   ++ends[suffix + 1];
                 });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Array<std::uint64_t> sorted(listed.size());  // word << 32 | index in `listed`
  for (std::size_t i = 0; i < listed.size(); ++i)
    sorted[ends[listed[i].suffix]++] = std::uint64_t{listed[i].word} << 32 | i;

  Array<std::uint32_t> targets(listed.size());
  const std::uint32_t* index = &places_.index[places_.first_slot[parent]];
  pipeline(
      ends.size() - 1, [&](std::size_t slot) { return first_child.data() + index[slot]; },
      [&](std::size_t slot) {
        const std::uint32_t first = slot == 0 ? 0 : ends[slot - 1];
        if (ends[slot] - first > 1) std::sort(&sorted[first], sorted.data() + ends[slot]);
        for (std::uint32_t at = first; at < ends[slot]; ++at)
          targets[static_cast<std::uint32_t>(sorted[at])] = first_child[index[slot]] + (at - first);
        if (slot % kSlotsPerPoll == 0) poll_interrupt();
      });

  pipeline(
      listed.size(), [&](std::size_t i) { return &entries[targets[i]]; },
      [&](std::size_t i) {
        const Place place = listed[i].place;
        entries[targets[i]] = {listed[i].word, 0, table_->values(place)};
        if (places.index.size() == 0) return;
        places.index[places.first_slot[place.segment] +
                     slot_of(table_->segments()[place.segment], place.node)] = targets[i];
      });
}

PagedArray<SortedNgram> SuffixSorter::next_order(PagedArray<std::uint32_t>& first_child) {
  std::vector<std::uint32_t> parents;
  for (std::uint32_t index = 0; index < table_->segments().size(); ++index) {
    if (table_->segments()[index].order == order_) parents.push_back(index);
  }
  first_child = PagedArray<std::uint32_t>(size_ + 1);
  parallel_for(parents.size(), threads_,
               [&](std::size_t i) { count_children(parents[i], first_child); });
  size_ = 0;
  for (std::uint32_t& first : first_child) size_ += std::exchange(first, size_);
  if (size_ > UINT32_MAX)
    throw std::length_error("a model is made compact only with up to 2^32 n-grams of each order");

  PagedArray<SortedNgram> entries(size_);
  Places places = make_places(++order_);
  parallel_for(parents.size(), threads_,
               [&](std::size_t i) { place_children(parents[i], first_child, entries, places); });
  places_ = std::move(places);
  return entries;
}

}  // namespace hashgram
