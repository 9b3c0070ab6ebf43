// The shuffle stage, which sends the n-gram that ends at each token to the shard that holds it.
#pragma once

#include "stages/job.hpp"

namespace hashgram {

// Draws about `rows` in every `out_of` rows from all over the text, from which the shards are
// planned.
Array<Token> sample_corpus(const BuildJob& job, std::size_t rows, std::uint64_t out_of);

// Groups the chunks of channels::kTokens into tasks, each of which about fills one buffer.
std::vector<Range> shuffle_tasks(const BuildJob& job, std::span<const Chunk> blocks);

void shuffle_text(const BuildJob& job, std::span<const Chunk> blocks, ShuffleBuffer& buffer);

}  // namespace hashgram
