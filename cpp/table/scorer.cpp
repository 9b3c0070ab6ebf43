#include "table/scorer.hpp"

#include "model/layout_scorer.hpp"
#include "table/layout.hpp"
#include "table/longest_ngrams.hpp"

namespace hashgram {
namespace {

class BucketScorer final : public LayoutScorer<TableLayout, TableScorer> {
 public:
  explicit BucketScorer(const Table& table) : LayoutScorer(table.reader()), table_(table) {}

  [[nodiscard]] const Table& table() const override { return table_; }
  [[nodiscard]] const WordMap& word_map() const override { return table_.vocabulary(); }
  [[nodiscard]] Rule rule() const override { return table_.spec().rule; }
  [[nodiscard]] std::vector<std::uint64_t> ngram_counts() const override {
    return {table_.ngram_counts().begin(), table_.ngram_counts().end()};
  }

 private:
  Table table_;
};

}  // namespace

std::unique_ptr<TableScorer> open_table(std::span<const std::byte> image, bool transient) {
  return with_longest_ngrams(std::make_unique<BucketScorer>(Table(image, transient)));
}

}  // namespace hashgram
