// What the steps of compressing and expanding leave for each other in their store.
#pragma once

#include <array>
#include <bit>

#include "shuffle/sorting.hpp"

namespace hashgram::compact {

enum class Traffic : std::uint8_t {
  kToContexts,   // n-grams on their way to the range that has their context
  kToPositions,  // n-grams on their way to their own range
  kToSuffixes,   // positions on their way back to the table, where the children are listed
  kEntries,
  kFamilies,
  kDirectory,
  kBlocks,
};

// Each order has channels of its own, because a store frees the disk space of a channel as a whole.
template <class T>
Channel<T> channel_for(Traffic traffic, unsigned order) {
  return {order << 8 | static_cast<std::uint32_t>(traffic)};
}

// Writes a row one cell at a time. A wider copy would have to wait for its fields to be stored.
template <class Row>
void put_row(Token* cells, const Row& row) {
  const auto fields = std::bit_cast<std::array<Token, sizeof row / kCellBytes>>(row);
#pragma GCC unroll 16
  for (std::size_t i = 0; i < fields.size(); ++i) cells[i] = fields[i];
}

inline RowChannel rows_on(Traffic traffic, unsigned order) {
  return channel_for<RowsOf<NoPayload>>(traffic, order);
}

}  // namespace hashgram::compact
