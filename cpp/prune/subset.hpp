// Making a model of some of another model's n-grams, as pruning and restricting both do.
#pragma once

#include "prune/weights.hpp"

namespace hashgram {

// By order and then by number, 1 for each n-gram to keep. With no flags for order 1, all words
// stay.
using KeptNgrams = std::vector<Array<std::uint8_t>>;

// Makes a table of the graph's kept n-grams, whose suffixes and contexts must be kept too. They
// keep their probabilities, and the backoffs change so that each context's probabilities keep their
// sum. <unk> gets the mass of the dropped words, as a unigram and after any context that lists all
// the words that are left.
Pages keep_only(const Table& table, const Graph& graph, std::span<const LevelWeights> weights,
                const KeptNgrams& kept);

}  // namespace hashgram
