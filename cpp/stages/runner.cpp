#include "stages/runner.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <string>

#include "import/collect.hpp"
#include "platform/parallel.hpp"
#include "stages/assemble.hpp"
#include "train/count.hpp"
#include "train/estimate.hpp"
#include "train/held_out.hpp"
#include "train/shuffle.hpp"

namespace hashgram {
namespace {

void require_step(bool done, const char* step) {
  if (!done) throw std::logic_error(std::string("the build has skipped a step: ") + step);
}

}  // namespace

std::vector<Range> StageRunner::waves(Stage stage) const {
  require_step(job_.plan.size() > 0, "making or loading the plan");
  if (stage == Stage::kShuffle) return {{0, shuffle_sources().back().end}};
  if (stage == Stage::kLookUp || stage == Stage::kMarkContexts) return {{0, job_.plan.size()}};
  std::vector<Range> depths = job_.plan.depths();
  if (stage == Stage::kCount || stage == Stage::kCollect) std::ranges::reverse(depths);
  return depths;
}

std::vector<Range> StageRunner::shuffle_sources() const {
  std::vector<Range> sources{
      {0, shuffle_tasks(job_, job_.store->chunks(channels::kTokens[0])).size()}};
  for (const StoredCorpus& stored : stored_)
    sources.push_back({sources.back().end, sources.back().end + stored.tasks()});
  return sources;
}

void StageRunner::brief_workers(Stage stage) {
  Store& store = *job_.store;
  if (stage == Stage::kShuffle) {
    std::uint32_t task = 0;
    const std::vector<Chunk> blocks = store.chunks(channels::kTokens[0]);
    for (const auto [begin, end] : shuffle_tasks(job_, blocks)) {
      Array<ChunkRecord> records;
      for (std::size_t i = begin; i < end; ++i) records.push_back(ChunkRecord::of(blocks[i]));
      store.write(channels::kBlocksToShuffle[task++], records);
    }
    for (const StoredCorpus& stored : stored_) {
      for (std::size_t i = 0; i < stored.tasks(); ++i)
        store.write(channels::kSlicesToShuffle[task++], stored.slices(i));
    }
  } else if (stage == Stage::kEstimate) {
    store.write(channels::kCountsOfCounts[0], statistics().counts_of_counts);
  } else if (stage == Stage::kAssemble) {
    for (std::uint32_t shard = 1; shard < job_.plan.size(); ++shard)
      store.write(channels::kSegmentPlans[shard], table_plan().segments_of(shard));
  }
}

void StageRunner::shuffle_as_briefed(std::uint32_t task, ShuffleBuffer& buffer) const {
  Store& store = *job_.store;
  if (!stored_.empty())
    return stored_[0].shuffle(job_, task, store.read_all(channels::kSlicesToShuffle[task]), buffer);
  std::vector<Chunk> blocks;
  for (const ChunkRecord& record : store.read_all(channels::kBlocksToShuffle[task]))
    blocks.push_back(record.chunk());
  require_step(!blocks.empty(), "briefing the workers");
  shuffle_text(job_, blocks, buffer);
}

StageRunner::Task StageRunner::shuffle_task() const {
  if (job_.is_worker) return std::bind_front(&StageRunner::shuffle_as_briefed, this);
  std::vector<Chunk> blocks = job_.store->chunks(channels::kTokens[0]);
  std::vector<Range> groups = shuffle_tasks(job_, blocks);
  return [this, blocks = std::move(blocks), groups = std::move(groups)](std::size_t task,
                                                                        ShuffleBuffer& buffer) {
    if (task < groups.size()) {
      const auto [begin, end] = groups[task];
      return shuffle_text(job_, {&blocks[begin], end - begin}, buffer);
    }
    task -= groups.size();
    for (const StoredCorpus& stored : stored_) {
      if (task < stored.tasks()) return stored.shuffle(job_, task, stored.slices(task), buffer);
      task -= stored.tasks();
    }
  };
}

StageRunner::Task StageRunner::task_for(Stage stage) {
  require_step(job_.plan.size() > 0, "making or loading the plan");
  switch (stage) {
    case Stage::kShuffle: return shuffle_task();
    case Stage::kCount:
      return [this](std::uint32_t shard, ShuffleBuffer&) { count_shard(job_, shard); };
    case Stage::kLookUp:
      return [this](std::uint32_t shard, ShuffleBuffer&) { look_up_shard(job_, shard); };
    case Stage::kEstimate:
      require_step(smoothing_ != nullptr, "choosing the smoothing method");
      return [this](std::uint32_t shard, ShuffleBuffer& buffer) {
        estimate_shard(job_, *smoothing_, shard, buffer);
      };
    case Stage::kCollect:
      return [this](std::uint32_t shard, ShuffleBuffer&) { collect_shard(job_, shard); };
    case Stage::kMarkContexts:
      return [this, totals = import_statistics(job_)](std::uint32_t shard, ShuffleBuffer& buffer) {
        mark_contexts(job_, totals, shard, buffer);
      };
    case Stage::kAssemble:
      require_step(sink_ != nullptr, "choosing where to write");
      return [this, table = job_.is_worker ? nullptr : &table_plan()](std::uint32_t shard,
                                                                      ShuffleBuffer&) {
        const Array<SegmentPlan> segments =
            table != nullptr ? table->segments_of(shard)
                             : job_.store->read_all(channels::kSegmentPlans[shard]);
        assemble_shard(job_, segments, smoothing_.get(), shard, *sink_);
      };
  }
  throw std::invalid_argument("there is no such stage");
}

void StageRunner::run(Stage stage, Range tasks, unsigned threads,
                      const std::function<void(std::size_t)>& progress) {
  const Task task = task_for(stage);
  threads = std::clamp<std::size_t>(tasks.end - tasks.begin, 1, std::max(threads, 1U));
  std::vector<ShuffleBuffer> buffers;  // a buffer takes its memory only when it is first used
  while (buffers.size() < threads) buffers.push_back(job_.make_buffer());
  std::atomic<std::size_t> done{0};
  parallel_for(tasks.end - tasks.begin, threads, [&](std::size_t offset, unsigned worker) {
    task(static_cast<std::uint32_t>(tasks.begin + offset), buffers[worker]);
    ++done;
    if (worker == 0 && progress) progress(done);
  });
  std::erase_if(buffers, [](const ShuffleBuffer& buffer) { return buffer.empty(); });
  parallel_for(buffers.size(), threads, [&](std::size_t worker) { buffers[worker].flush(); });
  if (job_.is_worker) {
    if (stage == Stage::kAssemble) hand_over_edges(job_, *sink_);
  } else if (stage == Stage::kShuffle && tasks.begin == 0 && tasks.end >= waves(stage)[0].end) {
    job_.store->discard(channels::kTokens[0]);
  }
}

void StageRunner::run_all(Stage stage, unsigned threads) {
  for (const Range wave : waves(stage)) run(stage, wave, threads);
}

Statistics StageRunner::statistics() const {
  Statistics statistics{job_.predictable_words(), std::vector<CountsOfCounts>(job_.options.order)};
  if (job_.is_worker) {
    std::ranges::copy(ChunkReader(*job_.store, channels::kCountsOfCounts[0]).next(),
                      statistics.counts_of_counts.begin());
    return statistics;
  }
  for (const ShardReport& report : job_.store->read_all(channels::kReports[0])) {
    CountsOfCounts& total = statistics.counts_of_counts[report.order - 1];
    std::ranges::transform(total, report.counts_of_counts, total.begin(), std::plus{});
    // An n-gram that was cut counts as seen once, and so does what followed it at each higher
    // order.
    for (unsigned order = report.order; order <= job_.options.order; ++order)
      statistics.counts_of_counts[order - 1][1] += report.cut;
  }
  return statistics;
}

std::vector<double> StageRunner::choose_smoothing(std::string_view name, Parameters parameters) {
  smoothing_ = make_smoothing(name, parameters, statistics());
  job_.table.rule = smoothing_->rule();
  return smoothing_->parameters();
}

const TablePlan& StageRunner::table_plan() {
  if (!table_plan_) table_plan_ = plan_table(job_);
  return *table_plan_;
}

std::vector<std::uint64_t> StageRunner::finish(const WordList& spellings) {
  require_step(sink_ != nullptr, "choosing where to write");
  return finish_table(job_, table_plan(), spellings, *sink_);
}

}  // namespace hashgram
