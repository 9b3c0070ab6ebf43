// Sends backoffs from the shards that compute them to the shards that store them.
#pragma once

#include <limits>

#include "stages/job.hpp"
#include "stages/shard_trie.hpp"

namespace hashgram {

inline constexpr float kUnsent = std::numeric_limits<float>::quiet_NaN();

// Most contexts occur only once, and under most methods they all get the same backoff weight. This
// returns that weight, which then need not be sent. The shortcut is only right if every n-gram that
// does not end a sentence is a context. Where that may be false, the result is NaN.
double usual_weight(const BuildJob& job, const Smoothing& smoothing, unsigned context_order);

// The backoffs that the assemble stage gives to n-grams for which none was sent.
struct UnsentBackoffs {
  float usual;
  float after_end;  // for n-grams that end a sentence
};
UnsentBackoffs unsent_backoffs(const BuildJob& job, const Smoothing& smoothing, unsigned order);

// Sends the backoffs of the contexts of the n-grams of one order. A backoff of NaN is not sent.
void send_backoffs(const BuildJob& job, const ShardTrie& trie, unsigned order,
                   std::span<const std::uint32_t> context, std::span<const float> backoff,
                   ShuffleBuffer& buffer);

}  // namespace hashgram
