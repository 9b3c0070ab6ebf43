// A piece's counts to probabilities and backoffs. Parents go before their children.
#pragma once

#include "train/job.hpp"
#include "train/shard_trie.hpp"

namespace hashgram {

// Backoffs are computed where an n-gram is a context, and sent to where it is stored.
void estimate_piece(const Job& job, const Smoothing& smoothing, std::uint32_t index,
                    Outbox& backoffs);

// The backoff of an n-gram for which none is sent.
struct UnsentBackoffs {
  float usual;
  float after_end;  // for n-grams that end a sentence
};
UnsentBackoffs unsent_backoffs(const Job& job, const Smoothing& smoothing, unsigned order);

// A row of the backoffs outbox: the n-gram, padded on the left, and its backoff.
inline RowShape backoff_shape(const Job& job) {
  return RowShape::with<float>(job.options.order - 1);
}

// Sends the backoff of each context of one order, unless it is NaN.
void send_backoffs(const Job& job, const Trie& trie, unsigned order,
                   std::span<const std::uint32_t> context, std::span<const float> backoff,
                   Outbox& outbox);

}  // namespace hashgram
