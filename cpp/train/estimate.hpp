// The estimate stage, which turns a shard's counts into probabilities and backoffs. Parents run
// before their children.
#pragma once

#include "stages/job.hpp"
#include "stages/shard_trie.hpp"

namespace hashgram {

// A backoff is computed in the shard where its n-gram is a context, and is then sent to the shard
// that stores the n-gram.
void estimate_shard(const Job& job, const Smoothing& smoothing, std::uint32_t index,
                    ShuffleBuffer& buffer);

// The backoffs that the assemble stage gives to n-grams for which none was sent.
struct UnsentBackoffs {
  float usual;
  float after_end;  // for n-grams that end a sentence
};
UnsentBackoffs unsent_backoffs(const Job& job, const Smoothing& smoothing, unsigned order);

// Sends the backoffs of the contexts of the n-grams of one order. A backoff of NaN is not sent.
void send_backoffs(const Job& job, const ShardTrie& trie, unsigned order,
                   std::span<const std::uint32_t> context, std::span<const float> backoff,
                   ShuffleBuffer& buffer);

}  // namespace hashgram
