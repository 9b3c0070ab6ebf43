// A shard's counts to probabilities and backoffs. Parents go before their children.
#pragma once

#include "train/job.hpp"
#include "train/shard_trie.hpp"

namespace hashgram {

// Backoffs are computed where an n-gram is a context, and sent to where it is stored.
void estimate_shard(const Job& job, const Smoothing& smoothing, std::uint32_t index,
                    ShuffleBuffer& buffer);

// The backoff of an n-gram for which none is sent.
struct UnsentBackoffs {
  float usual;
  float after_end;  // for n-grams that end a sentence
};
UnsentBackoffs unsent_backoffs(const Job& job, const Smoothing& smoothing, unsigned order);

// Sends the backoff of each context of one order, unless it is NaN.
void send_backoffs(const Job& job, const ShardTrie& trie, unsigned order,
                   std::span<const std::uint32_t> context, std::span<const float> backoff,
                   ShuffleBuffer& buffer);

}  // namespace hashgram
