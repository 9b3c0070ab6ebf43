// The sending side of a shuffle.
#pragma once

#include <cstring>
#include <vector>

#include "shuffle/rows.hpp"

namespace hashgram {

// Groups rows by partition, and writes one chunk to each partition whenever it is full. A thread
// keeps one buffer for many tasks, because fresh memory is slow. Rows are added through a
// RowWriter.
class ShuffleBuffer {
 public:
  // Rows are copied in steps of this many cells, so a copy may run past the end of a row.
  static constexpr std::size_t kSlack = 8;

  // `capacity` is in bytes.
  ShuffleBuffer(Store& store, std::size_t partitions, std::size_t capacity);
  [[nodiscard]] bool empty() const { return runs_used_ == 0; }
  void flush();

 private:
  template <class Payload>
  friend class RowWriter;

  // What the rows now in the buffer have in common.
  struct Stream {
    std::uint32_t channel = 0;
    unsigned length = 0;
    Sender sender;
    bool operator==(const Stream&) const = default;
  };
  // The free part of a partition's latest run. A run is a fixed number of cells in the pool.
  struct Cursor {
    Token* next = nullptr;
    Token* end = nullptr;
  };

  void begin(const Stream& stream, unsigned width);
  Token* append(std::uint32_t partition) {
    Cursor& cursor = cursors_[partition];
    if (cursor.end - cursor.next < width_) [[unlikely]]
      start_run(partition);
    return std::exchange(cursor.next, cursor.next + width_);
  }
  void start_run(std::uint32_t partition);

  Store* store_;
  std::size_t capacity_;
  Stream stream_;
  std::ptrdiff_t width_ = 0;
  std::uint32_t flushes_ = 0;
  std::vector<Cursor> cursors_;
  std::vector<std::vector<Token*>> runs_;  // by partition
  Pages pool_;
  std::size_t run_cells_;
  std::size_t runs_used_ = 0;
};

// Sends rows of one length to the partitions of one channel. A buffer has one writer at a time. The
// rows stay in the buffer until it is flushed, so tasks that use the same sender share their
// chunks.
template <class Payload>
class RowWriter {
 public:
  RowWriter(ShuffleBuffer& buffer, Channel<RowsOf<Payload>> channel, unsigned length, Sender sender)
      : buffer_(&buffer) {
    buffer.begin({channel.id, length, sender}, length + RowsOf<Payload>::kExtra);
  }

  void add(std::uint32_t partition, std::span<const Token> tokens, const Payload& payload) const {
    Token* row = buffer_->append(partition);
    for (const Token token : tokens) *row++ = token;
    std::memcpy(row, &payload, sizeof payload);
  }
  // Adds a row that is already laid out with its payload. ShuffleBuffer::kSlack readable cells must
  // follow it.
  void copy(std::uint32_t partition, const Token* row) const {
    constexpr std::size_t kSlack = ShuffleBuffer::kSlack;
    ShuffleBuffer& buffer = *buffer_;
    Token* out = buffer.append(partition);
    prefetch(out + 2 * kSlack);
    for (std::ptrdiff_t k = 0; k < buffer.width_; k += kSlack)
      std::memcpy(out + k, row + k, kSlack * sizeof(Token));
  }

 private:
  ShuffleBuffer* buffer_;
};

}  // namespace hashgram
