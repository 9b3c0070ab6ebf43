// What the steps of compressing and expanding leave for each other in their store.
#pragma once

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

inline RowChannel rows_on(Traffic traffic, unsigned order) {
  return channel_for<RowsOf<NoPayload>>(traffic, order);
}

}  // namespace hashgram::compact
