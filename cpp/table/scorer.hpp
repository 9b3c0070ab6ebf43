#pragma once

#include <memory>

#include "model/scorer.hpp"
#include "table/table.hpp"

namespace hashgram {

// A scorer whose n-grams are in a table, and so can also be listed.
class TableScorer : public Scorer {
 public:
  [[nodiscard]] virtual const Table& table() const = 0;
};

// The arguments are those of Table's constructor.
std::unique_ptr<TableScorer> open_table(std::span<const std::byte> image, bool transient = false);

}  // namespace hashgram
