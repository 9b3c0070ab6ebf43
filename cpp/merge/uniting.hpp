#pragma once

#include "merge/merging.hpp"

namespace hashgram {

// Makes a table of the n-grams of all parts, with dummy values.
Pages unite(std::span<const MixturePart> parts, const WordList& words, unsigned threads);

}  // namespace hashgram
