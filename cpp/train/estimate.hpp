// The estimate stage, which turns a shard's counts into probabilities and backoffs. Parents run
// before their children.
#pragma once

#include "stages/job.hpp"

namespace hashgram {

// A backoff is computed in the shard where its n-gram is a context, and is then sent to the shard
// that stores the n-gram.
void estimate_shard(const BuildJob& job, const Smoothing& smoothing, std::uint32_t index,
                    ShuffleBuffer& buffer);

}  // namespace hashgram
