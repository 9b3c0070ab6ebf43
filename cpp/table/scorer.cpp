#include "table/scorer.hpp"

namespace hashgram {

template class LayoutScorer<TableLayout>;

std::vector<std::uint64_t> TableScorer::ngram_counts() const {
  return {table().ngram_counts().begin(), table().ngram_counts().end()};
}

}  // namespace hashgram
