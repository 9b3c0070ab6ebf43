#pragma once

#include "prune/graph.hpp"

namespace hashgram {

// The values of one order's n-grams, as plain numbers instead of logarithms.
struct LevelWeights {
  PagedArray<float> probability;  // 0 for the unigram <s>, whatever the table stores
  // The highest order has neither of these.
  PagedArray<float> backoff;
  PagedArray<double> unlisted;  // see UnlistedMass
};

// The result is indexed by order, from 1.
std::vector<LevelWeights> read_weights(const Graph& graph, const Boundaries& boundaries);

}  // namespace hashgram
