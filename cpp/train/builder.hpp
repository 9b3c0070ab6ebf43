#pragma once

#include "train/numbering.hpp"
#include "train/runner.hpp"

namespace hashgram {

// Builds a model or a table of counts from a corpus. It numbers the words and plans the shards, and
// then runs the stages as any StageRunner does.
class Builder : public StageRunner {
 public:
  Builder(BuildOptions options, std::shared_ptr<Store> store);

  // Adds a table of counts to the corpus, as the reader with this id. Call it before make_plan().
  // The table must stay alive until the shuffle has ended.
  void add_counts(const Table& counts, std::uint32_t reader);
  // Numbers the words and plans the shards, once every CorpusReader has finished. `tokens` is the
  // total that their add() calls returned.
  void make_plan(std::span<const std::uint32_t> readers, std::uint64_t tokens,
                 const VocabularyRule& rule, const Normalizer& normalizer);
  // A cluster's worker calls this instead, to get the plan that the driver made.
  void load_plan();

  // Only the builder that made the plan has these.
  [[nodiscard]] const WordList& spellings() const { return spellings_; }
  [[nodiscard]] const MemoryNeeds& memory_needs() const { return memory_needs_; }

 private:
  WordList spellings_;
  MemoryNeeds memory_needs_;
};

}  // namespace hashgram
