#pragma once

#include "table/table.hpp"

namespace hashgram {

// Relative-entropy pruning (Stolcke, 1998). Drops n-grams whose loss would raise the model's
// perplexity on its own text by less than the fraction `threshold`, and then the least useful
// until at most `max_ngrams` remain. Unigrams stay, as do the suffixes and contexts of all that
// stay.
Pages prune_by_entropy(const Table& table, double threshold, std::uint64_t max_ngrams,
                       unsigned threads);

}  // namespace hashgram
