#pragma once

#include "model/layout_scorer.hpp"
#include "table/layout.hpp"

namespace hashgram {

class TableScorer final : public LayoutScorer<TableLayout> {
 public:
  explicit TableScorer(std::span<const std::byte> image, bool transient = false)
      : LayoutScorer(image, transient) {}

  [[nodiscard]] const Table& table() const { return layout().table(); }
  [[nodiscard]] const Lexicon& lexicon() const override { return table().vocabulary(); }
  [[nodiscard]] Rule rule() const override { return table().header().rule; }
  [[nodiscard]] std::vector<std::uint64_t> ngram_counts() const override;
};

extern template class LayoutScorer<TableLayout>;

}  // namespace hashgram
