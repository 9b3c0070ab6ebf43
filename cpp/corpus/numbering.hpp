// Merges the readers' words into one vocabulary, and numbers them from the most frequent down.
#pragma once

#include "corpus/word_tally.hpp"

namespace hashgram {

// The word ids that were chosen, and what was learned about the corpus in choosing them.
struct Numbering {
  WordId words = 0;  // the ids below this are the vocabulary's
  WordId ids = 0;    // the ids from `words` up to this are counted, and then pruned
  WordId start = kNoWord;
  WordId end = kNoWord;
  std::uint64_t singletons = 0;    // words seen once
  std::uint64_t unseen_words = 0;  // listed words that the corpus lacks, which have the last ids
  std::uint64_t other_forms = 0;   // words whose stored spelling is not in NFC
  std::uint64_t merged_spellings = 0;  // words that the corpus spells in more than one way
};

struct NumberedWords : Numbering {
  WordList spellings;  // by id; without boundaries, <s> and </s> follow the words
};

// Writes the final ids of each reader's words, for a TokenReader. The result does not depend on
// which reader read which block. Only the words that the rule keeps must fit in its memory; if they
// do not, this throws VocabularyTooLarge.
NumberedWords number_words(Store& store, std::span<const std::uint32_t> readers,
                           const VocabularyRule& rule, const Normalizer& normalizer);

}  // namespace hashgram
