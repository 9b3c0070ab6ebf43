#include "table/listing.hpp"

#include <algorithm>

#include "table/nodes.hpp"

namespace hashgram {

std::vector<Slice> slices_of(const Table& table, unsigned order) {
  const TableReader& reader = table.reader();
  std::vector<Slice> slices;
  for (std::uint32_t index = 0; index < reader.segments().size(); ++index) {
    if (reader.segments()[index].order != order) continue;
    std::ranges::copy(slices_of_segment(reader, index), std::back_inserter(slices));
  }
  return slices;
}

std::vector<std::vector<Slice>> slice_groups(const Table& table, unsigned order,
                                             std::size_t capacity) {
  std::vector<std::vector<Slice>> groups;
  std::size_t filled = capacity;
  for (const Slice slice : slices_of(table, order)) {
    if (filled >= capacity) {
      groups.emplace_back();
      filled = 0;
    }
    groups.back().push_back(slice);
    filled += slice.end - slice.begin;
  }
  return groups;
}

// A slice's suffixes may lie anywhere in the segments above it.
std::size_t bytes_read_by_a_slice(const Table& table) {
  std::vector<std::size_t> above;
  std::size_t most = 0;
  for (const Segment& segment : table.reader().segments()) {
    if (segment.order == 1) {
      above.push_back(0);
      continue;
    }
    most = std::max(most, above[segment.parent]);
    above.push_back(above[segment.parent] + segment.buckets * sizeof(Bucket));
  }
  return most;
}

// Hashing spreads the n-grams evenly, so the first buckets of a slice are a fair sample of it.
Slice sample_of(Slice slice, std::uint64_t one_in) {
  slice.end = std::min<Node>(
      slice.end, slice.begin + round_up((slice.end - slice.begin) / one_in, 1U << kLaneBits));
  return slice;
}

void list_ngrams(const Table& table, Slice slice, NgramList& list) {
  Array<Node> nodes;
  list_nodes(table.reader(), slice, nodes);
  spell_nodes(table.reader(), slice.region, nodes, list);
  table.release_pages();
}

}  // namespace hashgram
