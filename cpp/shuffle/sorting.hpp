// The parts of a sort of more rows than memory holds. A sample divides the keys into ranges, each
// range is a partition of a channel, and each partition is then sorted by itself.
//
// Here a row is any fixed number of cells, of which the first few are its key.
#pragma once

#include <functional>

#include "platform/allowance.hpp"
#include "shuffle/row_writer.hpp"

namespace hashgram {

using RowChannel = Channel<RowsOf<NoPayload>>;

class KeyRanges {
 public:
  // A sample should have this many keys for each range.
  static constexpr std::size_t kSamples = 64;

  KeyRanges() = default;
  // `starts` has the least key of each range but the first, in rising order.
  KeyRanges(Array<Token> starts, unsigned length);
  static KeyRanges from_sample(const Rows& sample);

  [[nodiscard]] std::size_t size() const { return starts_.size() / length_ + 1; }
  // `range` must not be 0.
  [[nodiscard]] std::span<const Token> start(std::size_t range) const {
    return {&starts_[(range - 1) * length_], length_};
  }
  // Sends each row to the partition of its key's range. The rows must have been made by
  // resize_rows().
  void send(std::span<const Token> cells, unsigned width, const RowWriter<NoPayload>& writer) const;

 private:
  unsigned length_ = 1;
  Array<Token> starts_;
  Array<std::uint64_t> heads_;  // the first two cells of each start, filled up to a power of two
};

// Chooses how many rows a partition should have, if working on one takes `bytes` for each row.
std::size_t partition_rows(std::uint64_t rows, std::size_t bytes, const Allowance& allowance);

// Makes room for some rows. ShuffleBuffer::kSlack more cells can be read and written after them.
inline void resize_rows(Array<Token>& cells, std::size_t rows, unsigned width) {
  cells.resize(rows * width + ShuffleBuffer::kSlack);
  cells.resize(rows * width);
}

// Runs tasks that between them send about `cells` cells to some partitions, and flushes the
// buffers.
void run_senders(
    Store& store, std::size_t partitions, std::uint64_t cells, const Allowance& allowance,
    std::size_t tasks,
    const std::function<void(std::size_t task, unsigned worker, ShuffleBuffer&)>& task);

// Reads a whole partition, with the slack of resize_rows().
void load_rows(Store& store, PartitionId partition, Array<Token>& cells);

// Returns the indices of the rows, by rising key.
Array<std::uint32_t> sort_rows(const Rows& rows);

}  // namespace hashgram
