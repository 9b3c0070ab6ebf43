// Scorers that share another scorer's n-grams, but find or spell its words differently. The
// original must outlive them.
#pragma once

#include <memory>

#include "model/scorer.hpp"
#include "text/nfc.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

// The result also finds words that are typed in another Unicode form. See NormalizingWordMap.
std::unique_ptr<Scorer> with_normalizer(const Scorer& scorer, Normalizer normalizer,
                                        bool index_other_forms);

// `words` has a new spelling for each word id.
std::unique_ptr<Scorer> with_spellings(const Scorer& scorer, WordList words);

}  // namespace hashgram
