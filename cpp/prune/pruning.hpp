#pragma once

#include "table/table.hpp"

namespace hashgram {

// Relative-entropy pruning (Stolcke, 1998). It drops each n-gram whose removal would raise the
// model's perplexity on its own text by less than the fraction `threshold`. It then drops the least
// useful n-grams until at most `max_ngrams` remain. Unigrams are always kept, and so are the suffix
// and the context of every kept n-gram.
Pages prune_by_entropy(const Table& table, double threshold, std::uint64_t max_ngrams,
                       unsigned threads);

}  // namespace hashgram
