#include "shuffle/rows.hpp"

#include <algorithm>

namespace hashgram {
namespace {

constexpr std::size_t kSmallestSheet = 80;  // cells; holds a row of the highest order

}  // namespace

Outbox::Outbox(Store& store, Topic topic, std::size_t recipients, std::size_t capacity)
    : store_(&store),
      topic_(topic),
      capacity_(capacity),
      trays_(recipients),
      sheets_(recipients),
      // An odd number of cache lines, so that the trays do not all fall into one cache set.
      sheet_cells_(
          std::clamp<std::size_t>(capacity / sizeof(Token) / recipients / 8, kSmallestSheet, 1024) /
              32 * 32 +
          16) {}

void Outbox::begin(RowShape shape, std::uint64_t sender) {
  flush();
  shape_ = shape;
  width_ = shape.width();
  sequence_ = sender << 20;
}

void Outbox::refill(std::uint32_t recipient) {
  const std::size_t sheet_bytes = sheet_cells_ * sizeof(Token);
  if (pool_.bytes().empty()) pool_ = Pages(std::max(capacity_, sheet_bytes));
  if ((sheets_used_ + 1) * sheet_bytes > pool_.bytes().size()) flush();
  Token* sheet = reinterpret_cast<Token*>(pool_.bytes().data()) + sheets_used_++ * sheet_cells_;
  sheets_[recipient].push_back(sheet);
  trays_[recipient] = {sheet, sheet + (sheet_cells_ - kSlack) / width_ * width_};
}

void Outbox::flush() {
  if (sheets_used_ == 0) return;
  const std::size_t full = (sheet_cells_ - kSlack) / width_ * width_;
  Array<Token> cells;
  for (std::uint32_t recipient = 0; recipient < trays_.size(); ++recipient) {
    std::vector<Token*>& sheets = sheets_[recipient];
    if (sheets.empty()) continue;
    cells.resize((sheets.size() - 1) * full + (trays_[recipient].next - sheets.back()));
    for (std::size_t i = 0; i < sheets.size(); ++i) {
      std::copy_n(sheets[i], std::min(full, cells.size() - i * full), &cells[i * full]);
    }
    store_->post({topic_, recipient}, {sequence_, shape_.packed()}, cells);
    sheets.clear();
    trays_[recipient] = {};
  }
  sheets_used_ = 0;
  ++sequence_;
}

}  // namespace hashgram
