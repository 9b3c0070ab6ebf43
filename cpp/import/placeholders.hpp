// Gives each placeholder of an import the probability that backing off would give it.
#pragma once

#include "stages/job.hpp"

namespace hashgram {

// Runs once the shards have been collected, and before they are assembled. A context that the model
// lacks counts as having no backoff.
void fill_placeholders(const BuildJob& job, unsigned threads);

}  // namespace hashgram
