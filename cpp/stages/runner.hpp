// Runs the stages of a build, whether it trains, counts or imports. Building on threads, under a
// memory budget and on a cluster differ only in the store, and in who calls run() for which tasks.
#pragma once

#include <functional>
#include <optional>

#include "stages/job.hpp"
#include "train/stored_corpus.hpp"

namespace hashgram {

// A build runs these stages, in this order:
//   a model:   kShuffle, kCount, kLookUp (only for tuning), kEstimate, kAssemble
//   counts:    kShuffle, kCount, kAssemble
//   an import: kCollect, kMarkContexts, kAssemble
enum class Stage : std::uint8_t {
  kShuffle,
  kCount,
  kLookUp,
  kEstimate,
  kCollect,
  kMarkContexts,
  kAssemble
};

class StageRunner {
 public:
  explicit StageRunner(Job job) : job_(std::move(job)) {}

  [[nodiscard]] const Job& job() const { return job_; }

  // Divides a stage's tasks into waves. The tasks of one wave may run anywhere and at the same
  // time, but only after the wave before has finished.
  [[nodiscard]] std::vector<Range> waves(Stage stage) const;
  // Divides the shuffle's tasks into those for text, and then those for each table of counts.
  [[nodiscard]] std::vector<Range> shuffle_sources() const;
  // A cluster's driver calls this before a stage's first wave. It writes down each task's share of
  // what only the driver knows, so that no task has to read about all the others.
  void brief_workers(Stage stage);
  // Runs some tasks of one wave. progress(tasks done) is called on the caller's thread. Throws
  // std::logic_error if the stage lacks its plan, its smoothing method or its sink.
  void run(Stage stage, Range tasks, unsigned threads,
           const std::function<void(std::size_t)>& progress = {});
  void run_all(Stage stage, unsigned threads);

  // These two come between kCount and kEstimate. choose_smoothing() returns the parameters that the
  // method will use, including those that it derives from the corpus.
  [[nodiscard]] Statistics statistics() const;
  std::vector<double> choose_smoothing(std::string_view name, Parameters parameters);

  // These two come just before kAssemble.
  [[nodiscard]] std::size_t image_size() { return table_plan().image_size(); }
  void write_to(std::shared_ptr<Sink> sink) { sink_ = std::move(sink); }
  // This comes last, and completes the table. Returns the checksums of its blocks.
  std::vector<std::uint64_t> finish(const WordList& spellings);

 protected:
  Job job_;
  std::vector<StoredCorpus> stored_;

 private:
  using Task = std::function<void(std::uint32_t index, ShuffleBuffer& buffer)>;

  Task task_for(Stage stage);
  [[nodiscard]] Task shuffle_task() const;
  void shuffle_as_briefed(std::uint32_t task, ShuffleBuffer& buffer) const;
  const TablePlan& table_plan();

  std::unique_ptr<Smoothing> smoothing_;
  std::optional<TablePlan> table_plan_;
  std::shared_ptr<Sink> sink_;
};

}  // namespace hashgram
