#pragma once

#include "corpus/numbering.hpp"
#include "stages/runner.hpp"

namespace hashgram {

// Builds a model or a table of counts from a corpus. It numbers the words and plans the shards, and
// then runs the stages as any StageRunner does.
class Builder : public StageRunner {
 public:
  Builder(BuildOptions options, std::shared_ptr<Store> store);

  // Adds counts to the corpus, with one reader for each of their word lists. Call it before
  // make_plan(). The counts must stay alive until the shuffle has ended.
  void add_counts(const CountSource& counts, std::uint32_t first_reader);
  // Call this after the count stage. Throws FormatError if the added counts do not fit together.
  void check_counts();
  // Numbers the words and plans the shards, once every CorpusReader has finished. `tokens` is the
  // total that their add() calls returned.
  void make_plan(std::span<const std::uint32_t> readers, std::uint64_t tokens,
                 const VocabularyRule& rule, const Normalizer& normalizer);
  // A cluster's worker calls this instead, to get the plan that the driver made. If its task is to
  // shuffle a table of counts, it then adds that one table.
  void load_plan();

  // Only the builder that made the plan has these.
  [[nodiscard]] const WordList& spellings() const { return spellings_; }
  [[nodiscard]] const MemoryNeeds& memory_needs() const { return memory_needs_; }

 private:
  WordList spellings_;
  MemoryNeeds memory_needs_;
};

}  // namespace hashgram
