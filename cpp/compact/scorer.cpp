#include "compact/scorer.hpp"

#include "compact/convert.hpp"

template class hashgram::LayoutScorer<hashgram::compact::TrieLayout>;

namespace hashgram::compact {

std::vector<std::uint64_t> TrieScorer::ngram_counts() const {
  std::vector<std::uint64_t> counts{word_map().size()};
  for (unsigned n = 2; n <= order(); ++n) counts.push_back(trie().level(n).size());
  return counts;
}

std::optional<Pages> TrieScorer::as_table(const Allowance& allowance) const {
  return expand(trie(), allowance);
}

}  // namespace hashgram::compact
