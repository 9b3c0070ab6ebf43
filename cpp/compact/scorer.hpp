#pragma once

#include "compact/layout.hpp"
#include "model/layout_scorer.hpp"

namespace hashgram::compact {

class TrieScorer final : public LayoutScorer<TrieLayout> {
 public:
  explicit TrieScorer(std::span<const std::byte> image) : LayoutScorer(image) {}

  [[nodiscard]] const Trie& trie() const { return layout().trie(); }
  [[nodiscard]] const WordMap& word_map() const override { return trie().unigrams().vocabulary(); }
  [[nodiscard]] Rule rule() const override { return trie().unigrams().spec().rule; }
  [[nodiscard]] std::vector<std::uint64_t> ngram_counts() const override;
  [[nodiscard]] std::optional<Pages> as_table(const Allowance& allowance) const override;
};

}  // namespace hashgram::compact

extern template class hashgram::LayoutScorer<hashgram::compact::TrieLayout>;
