#include "table/children.hpp"

#include <stdexcept>

#include "table/nodes.hpp"

namespace hashgram {
namespace {

// A slot is a node renumbered to close the gaps that unused lane numbers leave.
std::uint64_t slot_of(const TableReader& table, const Segment& segment, std::uint64_t node) {
  return segment.order == 1
             ? node
             : (node >> kLaneBits) * table.header().lanes(segment.order) + lane_of(node);
}

}  // namespace

ChildLister::ChildLister(const Table& table, unsigned order, std::size_t group_size)
    : table_(&table) {
  const TableReader& reader = table.reader();
  std::array<std::uint64_t, kMaxOrder + 1> ends{};
  std::vector<Slice> slices;
  for (const Segment& segment : reader.segments()) {
    std::uint64_t& end = ends[segment.order];
    first_numbers_.push_back(end);
    end += slot_of(reader, segment, node_limit(segment, reader.header().words));
    if (end >= UINT32_MAX)
      throw std::length_error("a compact model can have about three billion n-grams of each order");
    if (segment.order + 1U != order) continue;
    for (std::uint32_t child = 0; child < 1U << segment.child_bits; ++child) {
      std::ranges::copy(slices_of_segment(reader, segment.first_child + child),
                        std::back_inserter(slices));
    }
    if (end - group_starts_.back() >= group_size)
      end_group(end, std::exchange(slices, {}), group_size);
  }
  if (!slices.empty()) end_group(ends[order - 1], slices, group_size);
}

// Each task has to load what is known of its group, so it should have more to list than that.
void ChildLister::end_group(std::uint32_t end, std::span<const Slice> slices,
                            std::size_t group_size) {
  const auto group = static_cast<std::uint32_t>(group_starts_.size() - 1);
  const std::size_t capacity = 8 * std::max<std::size_t>(end - group_starts_.back(), group_size);
  std::size_t filled = capacity;
  for (const Slice slice : slices) {
    if (filled >= capacity) {
      tasks_.push_back({group, false, {}});
      filled = 0;
    }
    tasks_.back().slices.push_back(slice);
    filled += slice.end - slice.begin;
  }
  tasks_.back().has_whole_group = tasks_.back().slices.size() == slices.size();
  group_starts_.push_back(end);
}

void ChildLister::list(Slice slice, Array<Child>& children) const {
  const TableReader& reader = table_->reader();
  const Segment segment = reader.segments()[slice.region];
  const Segment parent = reader.segments()[segment.parent];
  Array<Node> nodes;
  list_nodes(reader, slice, nodes);
  Array<Node> suffixes = nodes;
  Array<WordId> words(nodes.size());
  step_to_suffixes(reader, slice.region, suffixes, words.data(), 1);
  children.resize(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    children[i] = {static_cast<std::uint32_t>(first_numbers_[slice.region] +
                                              slot_of(reader, segment, nodes[i])),
                   static_cast<std::uint32_t>(first_numbers_[segment.parent] +
                                              slot_of(reader, parent, suffixes[i])),
                   words[i], reader.values({slice.region, nodes[i]})};
  }
  table_->release_pages();
}

}  // namespace hashgram
