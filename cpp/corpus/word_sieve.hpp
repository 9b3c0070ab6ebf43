// Finds the words that a capped vocabulary keeps, among more words than memory can hold.
//
// The words are divided by a hash of their NFC, so that each part has all the records of its words
// and can be added up alone. A part that is still too large is divided again. Only the best words
// so far stay in memory.
#pragma once

#include "corpus/word_tally.hpp"

namespace hashgram {

// Returns a tally of just the words that the rule keeps. The rule must not list words. Throws
// VocabularyTooLarge if even those words do not fit.
WordTally sift_words(Store& store, std::span<const Partition<char>> partitions,
                     const VocabularyRule& rule, const Normalizer& normalizer);

}  // namespace hashgram
