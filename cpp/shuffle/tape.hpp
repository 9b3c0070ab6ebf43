#pragma once

#include <algorithm>

#include "shuffle/store.hpp"

namespace hashgram {

// A long array in a store. Threads write its pieces in any order, and later read any range of it.
template <class T>
class Tape {
 public:
  Tape(Store& store, Channel<T> channel) : store_(&store), partition_(channel[0]) {}

  void write(std::uint64_t first, std::span<const T> items) const {
    if (!items.empty()) store_->write(partition_, items, {{Sender(first >> 32, first)}});
  }
  // Call this between the last write and the first read. The pieces must leave no gap.
  void seal() { pieces_ = store_->chunks(partition_); }

  void read(std::uint64_t first, std::size_t count, Array<T>& items) const {
    items.clear();
    items.resize(count);
    for (auto left = std::as_writable_bytes(std::span(items)); !left.empty();) {
      const Chunk& chunk = std::ranges::upper_bound(pieces_, first, {}, start_of)[-1];
      const std::size_t offset = (first - start_of(chunk)) * sizeof(T);
      const std::size_t size = std::min<std::size_t>(left.size(), chunk.size - offset);
      store_->read_bytes(chunk, offset, left.first(size));
      left = left.subspan(size);
      first += size / sizeof(T);
    }
  }

  void discard() {
    pieces_ = {};
    store_->discard(partition_);
  }

 private:
  static std::uint64_t start_of(const Chunk& piece) {
    const Sender sender = piece.label.sequence.sender;
    return std::uint64_t{sender.group} << 32 | sender.task;
  }

  Store* store_;
  Partition<T> partition_;
  std::vector<Chunk> pieces_;
};

}  // namespace hashgram
