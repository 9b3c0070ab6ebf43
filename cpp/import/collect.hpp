// The two stages that an import runs in place of counting and estimating.
#pragma once

#include <limits>

#include "stages/job.hpp"

namespace hashgram {

// The values of an n-gram that a model needs but does not list. It gets the probability that
// backing off would give it, once every shard has been collected.
inline constexpr Values kPlaceholder{std::numeric_limits<float>::quiet_NaN(), kNoContext};

// Turns a shard's rows into distinct n-grams with values, and adds any missing suffixes as
// placeholders. Children run before their parents.
void collect_shard(const BuildJob& job, std::uint32_t index);

// Adds up the statistics of all shards, once they have been collected.
ImportStatistics import_statistics(const BuildJob& job);

// Sends a backoff of +0 to each context of the shard's n-grams, so that none keeps kNoContext. It
// skips the orders whose balance shows that every context has a backoff already.
void mark_contexts(const BuildJob& job, const ImportStatistics& statistics, std::uint32_t index,
                   ShuffleBuffer& buffer);

}  // namespace hashgram
