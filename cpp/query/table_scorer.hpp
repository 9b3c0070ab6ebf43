#pragma once

#include "query/table_layout.hpp"

namespace hashgram {

class TableScorer : public Scorer {
 public:
  explicit TableScorer(std::span<const std::byte> image, bool transient = false)
      : table_(image, transient), layout_(table_) {}
  TableScorer(const TableScorer&) = delete;
  TableScorer& operator=(const TableScorer&) = delete;

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] unsigned order() const override { return table_.order(); }
  [[nodiscard]] const Lexicon& lexicon() const override { return table_.vocabulary(); }
  [[nodiscard]] std::vector<std::uint64_t> ngram_counts() const override {
    return {table_.ngram_counts().begin(), table_.ngram_counts().end()};
  }
  void score(std::span<const Token> tokens, Matches& matches) const override;
  [[nodiscard]] State sentence_start() const override;
  Step step(const State& in, WordId word, State& out) const override;

 private:
  Table table_;
  TableLayout layout_;
};

}  // namespace hashgram
