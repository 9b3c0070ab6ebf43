// Builds a model or a table of counts from a numbered corpus. Building on threads, under a memory
// budget and on a cluster differ only in the store, and in who calls run() for which tasks.
#pragma once

#include <optional>

#include "stages/runner.hpp"
#include "train/memory_needs.hpp"
#include "train/stored_corpus.hpp"

namespace hashgram {

// The stages run in this order. Only tuning needs kLookUp, and only a model needs kEstimate.
enum class Stage : std::uint8_t { kShuffle, kCount, kLookUp, kEstimate, kAssemble };

class Builder {
 public:
  Builder(BuildOptions options, std::shared_ptr<Store> store);

  // Adds counts to the corpus, with one reader for each of their word lists. Call it before
  // number_words(). The counts must stay alive until the shuffle has ended.
  void add_counts(const CountSource& counts, std::uint32_t first_reader);
  // Call this after the count stage. Throws FormatError if the added counts do not fit together.
  void check_counts();
  // Plans the shards. `tokens` is the total that the calls of CorpusReader::add() returned.
  MemoryNeeds make_plan(const Numbering& numbering, WordList spellings, std::uint64_t tokens);
  // A cluster's worker calls this instead, to get the plan that the driver made. If its task is to
  // shuffle a table of counts, it then adds that one table.
  void load_plan();

  [[nodiscard]] const BuildJob& job() const { return job_; }
  // Only the builder that made the plan has these.
  [[nodiscard]] const WordList& spellings() const { return spellings_; }

  // Divides a stage's tasks into waves, as shard_waves() does.
  [[nodiscard]] std::vector<Range> waves(Stage stage) const;
  // Divides the shuffle's tasks into those for text, and then those for each table of counts.
  [[nodiscard]] std::vector<Range> shuffle_sources() const;
  // A cluster's driver calls this before a stage's first wave. It writes down each task's share of
  // what only the driver knows, so that no task has to read about all the others.
  void brief_workers(Stage stage);
  // Runs some tasks of one wave. Throws std::logic_error if the stage lacks its plan, its smoothing
  // method or its sink.
  void run(Stage stage, Range tasks, unsigned threads, const TasksDone& progress = {});

  // These two come between kCount and kEstimate. choose_smoothing() returns the parameters that the
  // method will use, including those that it derives from the corpus.
  [[nodiscard]] Statistics statistics() const;
  std::vector<double> choose_smoothing(std::string_view name, Parameters parameters);

  // These two come just before kAssemble. The driver calls the first once, and gets the size.
  std::size_t plan_image();
  void write_to(std::shared_ptr<Sink> sink) { sink_ = std::move(sink); }
  // This comes last, and completes the table. Returns the checksums of its blocks.
  std::vector<std::uint64_t> finish();

 private:
  StageTask task_for(Stage stage);
  [[nodiscard]] StageTask shuffle_task() const;
  void shuffle_as_briefed(std::uint32_t task, ShuffleBuffer& buffer) const;

  BuildJob job_;
  std::vector<StoredCorpus> stored_;
  WordList spellings_;
  std::unique_ptr<Smoothing> smoothing_;
  std::optional<TablePlan> table_plan_;
  std::shared_ptr<Sink> sink_;
};

}  // namespace hashgram
