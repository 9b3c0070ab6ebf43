// Rows are the form in which n-grams travel between tasks.
#pragma once

#include <span>

#include "shuffle/store.hpp"
#include "vocab/ids.hpp"

namespace hashgram {

// A row is `length` tokens, oldest first, followed by `extra` cells of payload. Its n-gram ends at
// the last token and reaches back as far as extends() allows. So any window of a token stream is a
// row, and a short n-gram is padded on the left with kNoWord.
struct Rows {
  std::span<const Token> cells;
  unsigned length;
  unsigned extra = 0;

  [[nodiscard]] std::size_t width() const { return length + extra; }
  [[nodiscard]] std::size_t size() const { return cells.size() / width(); }
  [[nodiscard]] std::span<const Token> tokens(std::size_t row) const {
    return cells.subspan(row * width(), length);
  }
  // Views the same rows without their last tokens.
  [[nodiscard]] Rows contexts() const { return {cells, length - 1, extra + 1}; }
};

inline constexpr std::size_t kCellBytes = sizeof(Token);

struct NoPayload {};

// Rows whose payload has a known type. A channel that carries them is a Channel<RowsOf<Payload>>,
// and the tag of each of its chunks is the rows' length.
template <class Payload>
struct RowsOf : Rows {
  static constexpr unsigned kExtra = sizeof(Payload) / kCellBytes;
  static_assert(std::is_empty_v<Payload> || sizeof(Payload) % kCellBytes == 0);

  RowsOf(std::span<const Token> cells, unsigned length) : Rows{cells, length, kExtra} {}
  [[nodiscard]] Payload payload(std::size_t row) const {
    return load_unaligned<Payload>(&cells[row * width() + length]);
  }
};

template <class Payload>
void write_rows(Store& store, Partition<RowsOf<Payload>> partition, Sender sender,
                const std::type_identity_t<RowsOf<Payload>>& rows) {
  store.write_bytes(partition, {{sender}, rows.length}, std::as_bytes(rows.cells));
}

// Calls use(rows, sender) for each chunk of a partition.
template <class Payload, class Use>
void for_each_chunk(Store& store, Partition<RowsOf<Payload>> partition, const Use& use) {
  Array<Token> cells;
  for (ChunkReader reader(store, Partition<Token>{partition}); !reader.done();) {
    const Label label = reader.read(cells);
    use(RowsOf<Payload>(cells, label.tag), label.sequence.sender);
  }
}

// Reads a whole partition, whose rows must all have this length, into `cells`.
template <class Payload>
RowsOf<Payload> read_rows(Store& store, Partition<RowsOf<Payload>> partition, unsigned length,
                          Array<Token>& cells) {
  cells = store.read_all(Partition<Token>{partition});
  return {cells, length};
}

template <class Payload>
std::uint64_t count_rows(Store& store, Partition<RowsOf<Payload>> partition) {
  std::uint64_t rows = 0;
  for (const Chunk& chunk : store.chunks(partition))
    rows += chunk.size / sizeof(Token) / (chunk.label.tag + RowsOf<Payload>::kExtra);
  return rows;
}

}  // namespace hashgram
