#pragma once

#include "query/batch.hpp"

namespace hashgram {

// How one token was scored.
struct Explanation {
  std::string_view token;         // as it was typed
  std::span<const WordId> ngram;  // the n-gram, ending in it, that gave its probability
  double log10;
  double backoff;  // the part of log10 that comes from backing off
};

// Calls visit() for each sentence in turn.
void explain(const Scorer& scorer, Texts sentences, const BatchOptions& options,
             const std::function<void(std::span<const Explanation>)>& visit);

}  // namespace hashgram
