// The probability that the next word is one of a set, without a whole distribution.
#pragma once

#include "query/batch.hpp"
#include "table/predictor.hpp"

namespace hashgram {

// For each of the predicted tokens at `places`, which rise, gives the sum over all words of their
// weight times their probability in that token's place. A `predictor` of the same n-grams is
// optional, and saves time if many words have a weight.
Array<double> probability_masses(const Scorer& scorer, const Predictor* predictor,
                                 const Framed& text, std::span<const std::int64_t> places,
                                 std::span<const double> weights);

}  // namespace hashgram
