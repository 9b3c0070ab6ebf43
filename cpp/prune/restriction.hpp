#pragma once

#include "table/table.hpp"

namespace hashgram {

// Drops the n-grams above `order`, and those with a word whose flag in `kept_words` is 0. <unk> and
// the sentence boundaries always stay. subset.hpp says what happens to the probabilities.
Pages restrict_table(const Table& table, std::span<const std::uint8_t> kept_words, unsigned order,
                     unsigned threads);

}  // namespace hashgram
