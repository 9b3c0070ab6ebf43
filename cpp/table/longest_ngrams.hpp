// A shortcut for models of characters, and others with few words.
//
// Nearly every token of such a model matches at the highest order, which takes the kernel a probe
// for each order. But the ids of a whole n-gram fit into one 64-bit key. So an index can keep the
// kernel's own results for the longest n-grams, and leave only the other tokens to the kernel.
#pragma once

#include "table/scorer.hpp"

namespace hashgram {

// Returns a scorer with the same results, which makes that index once the text that it has scored
// shows that this would pay. A model that cannot have the index is returned as it is.
std::unique_ptr<TableScorer> with_longest_ngrams(std::unique_ptr<TableScorer> scorer);

}  // namespace hashgram
