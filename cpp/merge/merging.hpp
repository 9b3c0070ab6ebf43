#pragma once

#include "table/scorer.hpp"

namespace hashgram {

struct MixturePart {
  const TableScorer* model;
  double weight;                      // the weights of a mixture sum to 1
  std::span<const WordId> union_ids;  // for each of the model's words, its id in the mixture
};

// Makes one backoff model that has every n-gram of every part, each with the probability that the
// mixture gives it. Each part divides its <unk> probability equally among <unk> and the `words`
// that it lacks.
Pages merge_mixture(std::span<const MixturePart> parts, const WordList& words, unsigned threads);

}  // namespace hashgram
