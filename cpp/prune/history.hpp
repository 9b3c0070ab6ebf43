#pragma once

#include <vector>

#include "prune/weights.hpp"

namespace hashgram {

// Gives, for each n-gram below the highest order, the probability that text drawn from the model
// ends in it at a random point. The result is indexed by order, starting with the empty n-gram.
std::vector<PagedArray<float>> history_probabilities(const Graph& graph,
                                                     std::span<const LevelWeights> weights,
                                                     const Boundaries& boundaries);

}  // namespace hashgram
