// The assemble stage, which writes a shard's n-grams and their values into the table. Parents run
// before their children.
#pragma once

#include "train/job.hpp"

namespace hashgram {

// Plans the table, once every shard has reported its size.
TablePlan plan_table(const Job& job);

// `smoothing` is null unless the product is a model.
void assemble_shard(const Job& job, const TablePlan& table, const Smoothing* smoothing,
                    std::uint32_t index, Sink& sink);

// Writes the header, the unigrams and the vocabulary, once every shard has been assembled. Returns
// the checksums of the table's blocks.
std::vector<std::uint64_t> finish_table(const Job& job, const TablePlan& table,
                                        const WordList& spellings, Sink& sink);

}  // namespace hashgram
