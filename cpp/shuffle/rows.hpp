// N-grams on their way between stages.
#pragma once

#include <cstring>
#include <span>

#include "shuffle/store.hpp"
#include "vocab/ids.hpp"

namespace hashgram {

// A row is `length` tokens, oldest first, then `extra` cells of payload. Its n-gram ends in the
// last token and reaches back as far as extends() allows, so a window of a token stream is a row.
struct RowShape {
  static constexpr std::size_t kCellBytes = sizeof(Token);
  std::uint16_t length;
  std::uint16_t extra;

  [[nodiscard]] unsigned width() const { return length + extra; }
  [[nodiscard]] std::uint32_t packed() const { return std::bit_cast<std::uint32_t>(*this); }
  static RowShape of(const Parcel& parcel) { return std::bit_cast<RowShape>(parcel.label.shape); }
  template <class Payload>
  static RowShape with(unsigned length) {
    return {static_cast<std::uint16_t>(length), sizeof(Payload) / kCellBytes};
  }
  static RowShape bare(unsigned length) { return {static_cast<std::uint16_t>(length), 0}; }
};

struct Rows {
  std::span<const Token> cells;
  RowShape shape;

  [[nodiscard]] std::size_t size() const { return cells.size() / shape.width(); }
  [[nodiscard]] std::span<const Token> tokens(std::size_t row) const {
    return cells.subspan(row * shape.width(), shape.length);
  }
  template <class Payload>
  [[nodiscard]] Payload payload(std::size_t row) const {
    return load_unaligned<Payload>(&cells[row * shape.width() + shape.length]);
  }
};

// Calls use(rows, label) for each parcel of rows in a mailbox.
template <class Use>
void for_each_rows(Store& store, Mailbox mailbox, const Use& use) {
  Array<Token> cells;
  for (const Parcel& parcel : store.parcels(mailbox)) {
    store.read(parcel, cells);
    use(Rows{cells, RowShape::of(parcel)}, parcel.label);
  }
}

// Sorts rows by recipient, and posts them when it holds `capacity` bytes.
class Outbox {
 public:
  Outbox(Store& store, Topic topic, std::size_t recipients, std::size_t capacity);

  // Posts what it holds; later rows have `shape` and follow all those of lower `sender`s.
  void begin(RowShape shape, std::uint64_t sender);
  void flush();

  // Room for one row, to be filled before the next call. Up to kSlack cells may be overwritten.
  Token* add(std::uint32_t recipient) {
    Tray& tray = trays_[recipient];
    if (tray.end - tray.next < width_) [[unlikely]]
      refill(recipient);
    return std::exchange(tray.next, tray.next + width_);
  }
  // Adds a row that is followed by kSlack readable cells.
  void copy(std::uint32_t recipient, const Token* row) {
    Token* out = add(recipient);
    prefetch(out + 2 * kSlack);
    for (std::ptrdiff_t k = 0; k < width_; k += kSlack)
      std::memcpy(out + k, row + k, kSlack * sizeof(Token));
  }
  template <class Payload>
  void add(std::uint32_t recipient, std::span<const Token> tokens, const Payload& payload) {
    Token* row = add(recipient);
    for (const Token token : tokens) *row++ = token;
    std::memcpy(row, &payload, sizeof payload);
  }

  static constexpr std::size_t kSlack = 8;

 private:
  struct Tray {
    Token* next = nullptr;
    Token* end = nullptr;
  };

  void refill(std::uint32_t recipient);

  Store* store_;
  Topic topic_;
  std::size_t capacity_;
  RowShape shape_{};
  std::ptrdiff_t width_ = 0;
  std::uint64_t sequence_ = 0;
  std::vector<Tray> trays_;
  std::vector<std::vector<Token*>> sheets_;  // each recipient's runs of rows in pool_
  Pages pool_;
  std::size_t sheet_cells_;
  std::size_t sheets_used_ = 0;
};

}  // namespace hashgram
