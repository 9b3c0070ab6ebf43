// The assemble stage, which writes a shard's n-grams and their values into the table. Parents run
// before their children.
#pragma once

#include "stages/job.hpp"

namespace hashgram {

// Plans the table, once every shard has reported its size.
TablePlan plan_table(const BuildJob& job);

// `smoothing` is null unless the product is a model.
void assemble_shard(const BuildJob& job, std::span<const SegmentPlan> segments,
                    const Smoothing* smoothing, std::uint32_t index, Sink& sink);

// A cluster's worker calls this after its shards. It leaves to finish_table() the bytes of any page
// that it shares with another task.
void hand_over_edges(const BuildJob& job, Sink& sink);

// Writes the header, the unigrams and the vocabulary, once every shard has been assembled. Returns
// the checksums of the table's blocks.
std::vector<std::uint64_t> finish_table(const BuildJob& job, const TablePlan& table,
                                        const WordList& spellings, Sink& sink);

}  // namespace hashgram
