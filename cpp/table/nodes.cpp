#include "table/nodes.hpp"

#include <algorithm>

#include "platform/pipeline.hpp"

namespace hashgram {
namespace {

// A slice of this size is listed in a millisecond or two.
constexpr std::uint64_t kSliceNodes = 1U << 16;

}  // namespace

std::vector<Slice> slices_of_segment(const TableReader& table, std::uint32_t segment) {
  std::vector<Slice> slices;
  const std::uint64_t limit = node_limit(table.segments()[segment], table.header().words);
  for (std::uint64_t begin = 0; begin < limit; begin += kSliceNodes) {
    slices.push_back({segment, static_cast<Node>(begin),
                      static_cast<Node>(std::min(limit, begin + kSliceNodes))});
  }
  return slices;
}

void list_nodes(const TableReader& table, Slice slice, Array<Node>& nodes) {
  const Segment& segment = table.segments()[slice.region];
  const unsigned lanes = table.header().lanes(segment.order);
  nodes.resize(slice.end - slice.begin + 1);
  std::size_t count = 0;
  if (segment.order == 1) {
    for (Node node = slice.begin; node < slice.end; ++node) nodes[count++] = node;
  } else {
    for (Node first = slice.begin; first < slice.end; first += 1U << kLaneBits) {
      const Bucket& bucket = table.buckets()[segment.first_bucket + (first >> kLaneBits)];
      for (unsigned lane = 0; lane < lanes; ++lane) {
        nodes[count] = first + lane;
        count += static_cast<std::size_t>(bucket.cells[lane] != 0);
      }
    }
  }
  nodes.resize(count);
}

void step_to_suffixes(const TableReader& table, std::uint32_t index, std::span<Node> nodes,
                      WordId* words, std::size_t stride) {
  const Segment segment = table.segments()[index];
  const Segment& parent = table.segments()[segment.parent];
  const Bucket* buckets = &table.buckets()[segment.first_bucket];
  const std::uint64_t limit = node_limit(parent, table.header().words);
  const WordId low_bits = index - parent.first_child;
  bool sound = true;
  pipeline(
      nodes.size(), [&](std::size_t i) { return buckets + (nodes[i] >> kLaneBits); },
      [&](std::size_t i) {
        const std::uint32_t bucket = nodes[i] >> kLaneBits;
        const std::uint32_t stored = buckets[bucket].cells[lane_of(nodes[i])];
        const std::uint32_t shift = segment.shift(segment.hash(stored));
        const std::uint32_t row = bucket - shift + (bucket < shift ? segment.buckets : 0);
        const std::uint32_t key = stored % segment.attempt_step;
        const WordId word = ((key >> segment.tag_bits) - 1) << segment.word_shift | low_bits;
        nodes[i] = row << segment.tag_bits | (key & ((1U << segment.tag_bits) - 1));
        words[i * stride] = word;
        sound &= nodes[i] < limit && (parent.order == 1 || lane_of(nodes[i]) < kLanes) &&
                 word < table.header().words;
      });
  require_sound(sound);
}

void spell_nodes(const TableReader& table, std::uint32_t segment, std::span<const Node> given,
                 NgramList& list) {
  const unsigned order = list.order = table.segments()[segment].order;
  Array<Node> nodes;
  nodes.append(given.begin(), given.end());
  list.values.resize(nodes.size());
  list.words.resize(nodes.size() * order);
  if (nodes.empty()) return;
  for (std::size_t i = 0; i < nodes.size(); ++i) list.values[i] = table.values({segment, nodes[i]});
  for (unsigned position = 0; position + 1 < order; ++position) {
    step_to_suffixes(table, segment, nodes, &list.words[position], order);
    segment = table.segments()[segment].parent;
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) list.words[i * order + order - 1] = nodes[i];
}

}  // namespace hashgram
