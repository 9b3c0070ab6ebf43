// Merges the readers' words into one vocabulary, and numbers them from the most frequent down.
#pragma once

#include "corpus/word_tally.hpp"
#include "stages/job.hpp"

namespace hashgram {

// Sets the vocabulary's fields in job.numbering, and writes the final ids of each reader's words.
// Returns the spellings that the model stores. The result does not depend on which reader read
// which block. Only the words that the rule keeps must fit in its memory; if they do not, this
// throws VocabularyTooLarge.
WordList number_words(Job& job, std::span<const std::uint32_t> readers, const VocabularyRule& rule,
                      const Normalizer& normalizer);

}  // namespace hashgram
