#pragma once

#include <vector>

#include "prune/graph.hpp"

namespace hashgram {

// Gives, for each n-gram below the highest order, the probability that text drawn from the model
// ends in it at a random point. The result is indexed by order, starting with the empty n-gram.
std::vector<Array<float>> history_probabilities(const Graph& graph, const Boundaries& boundaries);

}  // namespace hashgram
