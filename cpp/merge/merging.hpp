#pragma once

#include "table/scorer.hpp"

namespace hashgram {

struct MixturePart {
  const TableScorer* model;
  double weight;                      // the weights of a mixture sum to 1
  std::span<const WordId> union_ids;  // for each of the model's words, its id in the mixture
  double unknown_share;  // of its <unk> probability, for <unk> and for each word that it lacks
};

// Makes one backoff model that has every n-gram of every part, each with the probability that the
// mixture gives it.
Pages merge_mixture(std::span<const MixturePart> parts, const WordList& words, unsigned threads);

}  // namespace hashgram
