// Bounds on the memory that a build takes, which follow from its vocabulary and its plan.
#pragma once

#include <vector>

#include "stages/job.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

// All but `words` are in bytes.
struct MemoryNeeds {
  MemoryNeeds(VocabularySize size, unsigned order);
  // `sample` is the one from which the job's plan was made, for `rows` rows in all.
  MemoryNeeds(const BuildJob& job, const WordList& words, std::uint64_t rows, const Rows& sample);

  std::uint64_t words = 0;
  std::uint64_t numbering = 0;
  std::uint64_t spellings = 0;  // this much is held in all the stages after numbering
  // No plan can divide the n-grams of one context. This is for a context that every word follows.
  std::uint64_t widest_shard = 0;
  std::vector<std::uint64_t> shards;  // for each, in any stage; empty if there is no plan
};

}  // namespace hashgram
