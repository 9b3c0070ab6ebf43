#pragma once

#include <memory>

#include "table/table.hpp"

namespace hashgram {

class TableLayout;

// Finds many n-grams of a model from their suffixes' places, with the kernel's own lookups.
class NgramFinder {
 public:
  // The table must outlive the finder, and must not hold counts.
  explicit NgramFinder(const Table& table);

  // Moves each place, which is of the order n - 1, to the n-gram that has its word in front. One
  // that is not found stays so. Returns their values, which are zero where they are not found.
  Array<Values> extend_all(unsigned n, std::span<Place> places, const WordId* words) const;

 private:
  const TableReader* table_;
  std::shared_ptr<const TableLayout> layout_;
};

}  // namespace hashgram
