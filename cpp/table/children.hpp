// Lists the n-grams of a table together with their suffixes, which is what a trie is made from. The
// n-grams that have some n-gram as their suffix are called its children.
#pragma once

#include <vector>

#include "table/listing.hpp"

namespace hashgram {

// The n-grams of each order have distinct numbers, with gaps. A unigram's number is its word id.
struct Child {
  std::uint32_t number;
  std::uint32_t suffix;  // its number in the order below
  WordId word;           // the oldest word
  Values values;
};

// Divides the numbers of one order into groups, and lists the children of one group at a time.
class ChildLister {
 public:
  // Some or all of the children of one group.
  struct Task {
    std::uint32_t group;
    bool has_whole_group;
    std::vector<Slice> slices;
  };

  // `order` is that of the children. A group has at least `group_size` numbers, unless it is the
  // last. The table must outlive the lister.
  ChildLister(const Table& table, unsigned order, std::size_t group_size);

  // Group i has the numbers from group_starts()[i] up to group_starts()[i + 1].
  [[nodiscard]] std::span<const std::uint32_t> group_starts() const { return group_starts_; }
  [[nodiscard]] std::span<const Task> tasks() const { return tasks_; }
  // Replaces the contents of `children`. Throws FormatError if the table is damaged.
  void list(Slice slice, Array<Child>& children) const;

 private:
  void end_group(std::uint32_t end, std::span<const Slice> slices, std::size_t group_size);

  const Table* table_;
  Array<std::uint32_t> first_numbers_;  // by segment
  Array<std::uint32_t> group_starts_{0};
  std::vector<Task> tasks_;
};

}  // namespace hashgram
