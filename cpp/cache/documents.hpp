#pragma once

#include "cache/caches.hpp"
#include "query/batch.hpp"

namespace hashgram {

// score_sentences() for an n-gram model with caches. Document i has the sentences
// [offsets[i], offsets[i + 1]). A few documents at a time go through the model, the caches and the
// sums, so that their tokens never leave the processor's cache.
SentenceScores score_cached_sentences(const Scorer& scorer, const CacheWeights& weights,
                                      Texts sentences, std::span<const std::int64_t> offsets,
                                      const BatchOptions& options);

}  // namespace hashgram
