#include "train/builder.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "stages/assemble.hpp"
#include "train/count.hpp"
#include "train/estimate.hpp"
#include "train/held_out.hpp"
#include "train/listed_counts.hpp"
#include "train/shuffle.hpp"

namespace hashgram {
namespace {

constexpr std::uint64_t kSamplesPerShard = 128;

void require_step(bool done, const char* step) {
  if (!done) throw std::logic_error(std::string("the build has skipped a step: ") + step);
}

}  // namespace

Builder::Builder(BuildOptions options, std::shared_ptr<Store> store)
    : job_{std::move(options), std::move(store), {}, {}, {}, {}} {
  const BuildOptions& given = job_.options;
  if (given.order < 1 || given.order > kMaxOrder)
    throw std::invalid_argument("the order is out of range");
  if (!given.prune.empty() &&
      (given.prune.size() != given.order || !std::ranges::is_sorted(given.prune))) {
    throw std::invalid_argument(
        "pruning needs a threshold for each order, none below the one before");
  }
}

void Builder::add_counts(const CountSource& counts, std::uint32_t first_reader) {
  stored_.emplace_back(job_, counts, first_reader);
}

void Builder::check_counts() {
  if (job_.has_listed_counts() && check_listed_counts(job_, spellings_))
    job_.table.rule = kCutCountsRule;
}

MemoryNeeds Builder::make_plan(const Numbering& numbering, WordList spellings,
                               std::uint64_t tokens) {
  const BuildOptions& options = job_.options;
  job_.numbering = numbering;
  spellings_ = std::move(spellings);
  std::uint64_t rows = job_.workload.rows = tokens;
  for (const StoredCorpus& stored : stored_) {
    job_.workload.listed_sources += stored.is_listed() ? 1 : 0;
    job_.workload.rows += stored.tokens();
    rows += stored.distinct_rows();
  }
  if (job_.workload.rows == 0) throw std::invalid_argument("the corpus has no words");

  const std::uint64_t shard_rows = job_.workload.shard_rows =
      std::min(std::max(options.shard_rows, rows / kPreferredShards), options.max_shard_rows);
  const std::uint64_t samples = (rows / shard_rows + 8) * kSamplesPerShard;
  Array<Token> sample = sample_corpus(job_, samples, rows);
  for (const StoredCorpus& stored : stored_)
    stored.sample(job_, stored.distinct_rows() / (rows / samples + 1), sample);
  job_.plan =
      ShardPlan(options.order, job_.numbering.ids, rows, shard_rows, {sample, options.order});

  job_.table.order = options.order;
  job_.table.closes_sentences = options.boundaries;
  job_.table.rule.kind = Rule::Kind::kCounts;  // until a smoothing method is chosen
  job_.table.set_vocabulary(spellings_, job_.numbering.words);
  job_.store->write(channels::kTableSpec[0], {&job_.table, 1});
  job_.store->write(channels::kNumbering[0], {&job_.numbering, 1});
  job_.store->write(channels::kWorkload[0], {&job_.workload, 1});
  job_.store->write(channels::kShards[0], job_.plan.shards());
  return {job_, spellings_, rows, {sample, options.order}};
}

void Builder::load_plan() {
  job_.is_worker = true;
  job_.table = ChunkReader(*job_.store, channels::kTableSpec[0]).next()[0];
  job_.numbering = ChunkReader(*job_.store, channels::kNumbering[0]).next()[0];
  job_.workload = ChunkReader(*job_.store, channels::kWorkload[0]).next()[0];
  job_.plan = ShardPlan(job_.store->read_all(channels::kShards[0]));
}

std::vector<Range> Builder::waves(Stage stage) const {
  require_step(job_.plan.size() > 0, "making or loading the plan");
  if (stage == Stage::kShuffle) return {{0, shuffle_sources().back().end}};
  if (stage == Stage::kLookUp) return shard_waves(job_, ShardOrder::kAny);
  return shard_waves(
      job_, stage == Stage::kCount ? ShardOrder::kChildrenFirst : ShardOrder::kParentsFirst);
}

std::vector<Range> Builder::shuffle_sources() const {
  std::vector<Range> sources{
      {0, shuffle_tasks(job_, job_.store->chunks(channels::kTokens[0])).size()}};
  for (const StoredCorpus& stored : stored_)
    sources.push_back({sources.back().end, sources.back().end + stored.tasks()});
  return sources;
}

void Builder::brief_workers(Stage stage) {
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
  }
}

void Builder::shuffle_as_briefed(std::uint32_t task, ShuffleBuffer& buffer) const {
  Store& store = *job_.store;
  if (!stored_.empty())
    return stored_[0].shuffle(job_, task, store.read_all(channels::kSlicesToShuffle[task]), buffer);
  std::vector<Chunk> blocks;
  for (const ChunkRecord& record : store.read_all(channels::kBlocksToShuffle[task]))
    blocks.push_back(record.chunk());
  require_step(!blocks.empty(), "briefing the workers");
  shuffle_text(job_, blocks, buffer);
}

StageTask Builder::shuffle_task() const {
  if (job_.is_worker) return std::bind_front(&Builder::shuffle_as_briefed, this);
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

StageTask Builder::task_for(Stage stage) {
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
    case Stage::kAssemble:
      require_step(sink_ != nullptr, "choosing where to write");
      return [this](std::uint32_t shard, ShuffleBuffer&) {
        const auto segments = job_.store->read_all(channels::kSegmentPlans[shard]);
        assemble_shard(job_, segments, smoothing_.get(), shard, *sink_);
      };
  }
  throw std::invalid_argument("there is no such stage");
}

void Builder::run(Stage stage, Range tasks, unsigned threads, const TasksDone& progress) {
  run_tasks(job_, tasks, threads, task_for(stage), progress);
  if (job_.is_worker) {
    if (stage == Stage::kAssemble) hand_over_edges(job_, *sink_);
  } else if (stage == Stage::kShuffle && tasks.begin == 0 && tasks.end >= waves(stage)[0].end) {
    job_.store->discard(channels::kTokens[0]);
  }
}

Statistics Builder::statistics() const {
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

std::vector<double> Builder::choose_smoothing(std::string_view name, Parameters parameters) {
  smoothing_ = make_smoothing(name, parameters, statistics());
  job_.table.rule = smoothing_->rule();
  return smoothing_->parameters();
}

std::size_t Builder::plan_image() {
  const TablePlan& table = table_plan_.emplace(plan_table(job_));
  for (std::uint32_t shard = 1; shard < job_.plan.size(); ++shard)
    job_.store->write(channels::kSegmentPlans[shard], table.segments_of(shard));
  return table.image_size();
}

std::vector<std::uint64_t> Builder::finish() {
  require_step(sink_ != nullptr, "choosing where to write");
  if (!table_plan_) throw std::logic_error("the image has not been planned");
  return finish_table(job_, *table_plan_, spellings_, *sink_);
}

}  // namespace hashgram
