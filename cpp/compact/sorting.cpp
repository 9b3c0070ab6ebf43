#include "compact/sorting.hpp"

#include <atomic>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "platform/bisect.hpp"
#include "platform/log10.hpp"
#include "platform/parallel.hpp"
#include "platform/pipeline.hpp"
#include "table/listing.hpp"

namespace hashgram::compact {
namespace {

using Entry = SortedLevel::Entry;

constexpr std::size_t kTaskNgrams = 1 << 16;

// Nodes, without the numbers that no lane has.
std::uint32_t slot_of(const Segment& segment, Node node) {
  return segment.order == 1 ? node : (node >> kLaneBits) * kLanes + lane_of(node);
}

std::uint32_t slots_of(const Segment& segment, WordId words) {
  return segment.order == 1 ? words : segment.buckets * kLanes;
}

// Calls visit(segment, node, the suffix's slot, oldest word) for the n-grams that extend a
// segment's.
template <class Visit>
void for_each_child(const Table& table, std::uint32_t index, const Visit& visit) {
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

// Finds the contexts of the entries from `first` up to `end`, among the children of their middles.
// Returns whether each has at least the probability that backing off would give it.
bool find_contexts(const SortedLevel& shorter, std::span<const std::uint32_t> middles,
                   SortedLevel& level, std::size_t first, std::size_t end) {
  // Less than this is rounding, in the model or in an ARPA file.
  constexpr double kSlack = 1e-3;
  constexpr double kNothing = 1e-5;
  constexpr float kFloatRange = 30;
  struct Search {
    std::uint32_t first;
    std::uint32_t size;
    std::uint32_t begin;
    WordId word;
  };
  std::array<Search, kSearches> searches;
  std::array<std::uint32_t, kSearches> suffixes;
  std::array<double, kSearches> own_shares;
  const Entry* contexts = shorter.entries.data();
  auto suffix = static_cast<std::uint32_t>(std::ranges::upper_bound(shorter.first_child, first) -
                                           shorter.first_child.begin() - 1);
  bool adds = true;
  for (; first < end; first += kSearches) {
    const std::size_t count = std::min(kSearches, end - first);
    Entry* entries = &level.entries[first];
    for (std::size_t i = 0; i < count; ++i) {
      while (shorter.first_child[suffix + 1] <= first + i) ++suffix;
      suffixes[i] = suffix;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t* range = &middles[contexts[suffixes[i]].context];
      searches[i] = {range[0], std::min(range[1] - range[0], entries[i].word + 1), range[0],
                     entries[i].word};
    }
    bisect_all(
        std::span(searches.data(), count),
        [&](const Search& search, std::uint32_t at) { return contexts[at].word <= search.word; },
        [&](std::uint32_t at) { prefetch(contexts + at); });
    for (std::size_t i = 0; i < count; ++i) {
      const Search& search = searches[i];
      require_sound(search.size > 0 && contexts[search.first].word == search.word);
      entries[i].context = search.first;
      level.labels[first + i] = search.first - search.begin;
      const float lower = contexts[suffixes[i]].values.log10;
      const float backoff = contexts[search.first].values.log10_backoff;
      const double share =
          1 - std::exp2((lower + backoff - entries[i].values.log10) * 3.321928095F);
      adds &= share > -kSlack && std::fabs(entries[i].values.log10) < kFloatRange &&
              std::fabs(lower) < kFloatRange && std::fabs(backoff) < kFloatRange;
      own_shares[i] = share > kNothing ? share : 0;
    }
    float* own = &level.own_log10[first];
    log10_all({own_shares.data(), count}, own);
    for (std::size_t i = 0; i < count; ++i) own[i] += entries[i].values.log10;
  }
  return adds;
}

}  // namespace

Sorter::Sorter(const Table& table, unsigned threads, SortedLevel& unigrams)
    : table_(&table), threads_(threads), places_(make_places(1)) {
  std::iota(places_.index.begin(), places_.index.end(), 0);
  unigrams.entries = PagedArray<Entry>(table.header().words);
  for (WordId word = 0; word < table.header().words; ++word)
    unigrams.entries[word] = {word, 0, table.unigrams()[word]};
}

Sorter::Places Sorter::make_places(unsigned order) const {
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

void Sorter::count_children(std::uint32_t parent, SortedLevel& shorter) const {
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
      used, [&](std::size_t i) { return &shorter.first_child[index[slots[i]]]; },
      [&](std::size_t i) {
        require_sound(unigrams || buckets[slots[i] / kLanes].cells[slots[i] % kLanes] != 0);
        shorter.first_child[index[slots[i]]] = counts[slots[i]];
      });
}

void Sorter::place_children(std::uint32_t parent, const SortedLevel& shorter, SortedLevel& level,
                            Places& places) const {
  struct Child {
    std::uint32_t suffix;
    WordId word;
    Table::Place place;
  };
  Array<Child> listed;
  Array<std::uint32_t> ends(slots_of(table_->segments()[parent], table_->header().words) + 1, 0);
  for_each_child(*table_, parent,
                 [&](std::uint32_t segment, Node node, std::uint32_t suffix, WordId word) {
                   listed.push_back({suffix, word, {segment, node}});
                   ++ends[suffix + 1];
                 });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Array<std::uint64_t> sorted(listed.size());  // a word, above its index in `listed`
  for (std::size_t i = 0; i < listed.size(); ++i)
    sorted[ends[listed[i].suffix]++] = std::uint64_t{listed[i].word} << 32 | i;

  Array<std::uint32_t> targets(listed.size());
  const std::uint32_t* index = &places_.index[places_.first_slot[parent]];
  pipeline(
      ends.size() - 1, [&](std::size_t slot) { return &shorter.first_child[index[slot]]; },
      [&](std::size_t slot) {
        const std::uint32_t first = slot == 0 ? 0 : ends[slot - 1];
        if (ends[slot] - first > 1) std::sort(&sorted[first], sorted.data() + ends[slot]);
        for (std::uint32_t at = first; at < ends[slot]; ++at)
          targets[static_cast<std::uint32_t>(sorted[at])] =
              shorter.first_child[index[slot]] + (at - first);
        if (slot % kTaskNgrams == 0) poll_interrupt();
      });

  pipeline(
      listed.size(), [&](std::size_t i) { return &level.entries[targets[i]]; },
      [&](std::size_t i) {
        const Table::Place place = listed[i].place;
        level.entries[targets[i]] = {listed[i].word, 0, table_->values(place)};
        if (places.index.size() == 0) return;
        places.index[places.first_slot[place.segment] +
                     slot_of(table_->segments()[place.segment], place.node)] = targets[i];
      });
}

SortedLevel Sorter::sort_next(SortedLevel& shorter, std::span<const std::uint32_t> middles) {
  std::vector<std::uint32_t> parents;
  for (std::uint32_t index = 0; index < table_->segments().size(); ++index) {
    if (table_->segments()[index].order == order_) parents.push_back(index);
  }
  shorter.first_child = PagedArray<std::uint32_t>(shorter.entries.size() + 1);
  parallel_for(parents.size(), threads_,
               [&](std::size_t i) { count_children(parents[i], shorter); });
  std::uint64_t size = 0;
  for (std::uint32_t& first : shorter.first_child) size += std::exchange(first, size);
  if (size > UINT32_MAX)
    throw std::length_error("a model is made compact only with up to 2^32 n-grams of each order");

  SortedLevel level;
  level.entries = PagedArray<Entry>(size);
  Places places = make_places(++order_);
  parallel_for(parents.size(), threads_,
               [&](std::size_t i) { place_children(parents[i], shorter, level, places); });
  places_ = std::move(places);

  level.labels = PagedArray<std::uint32_t>(size);
  level.own_log10 = PagedArray<float>(size);
  std::atomic<bool> adds = order_ > 2;
  parallel_runs(size, kTaskNgrams, threads_, [&](std::size_t first, std::size_t end, unsigned) {
    if (!find_contexts(shorter, middles, level, first, end)) adds = false;
  });
  if (!adds) level.own_log10 = {};
  return level;
}

}  // namespace hashgram::compact
