#include "train/builder.hpp"

#include <algorithm>
#include <stdexcept>

#include "train/listed_counts.hpp"
#include "train/shuffle.hpp"

namespace hashgram {
namespace {

constexpr std::uint64_t kSamplesPerShard = 128;

}  // namespace

Builder::Builder(BuildOptions options, std::shared_ptr<Store> store)
    : StageRunner({std::move(options), std::move(store), {}, {}, {}}) {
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

void Builder::make_plan(std::span<const std::uint32_t> readers, std::uint64_t tokens,
                        const VocabularyRule& rule, const Normalizer& normalizer) {
  const BuildOptions& options = job_.options;
  spellings_ = number_words(job_, readers, rule, normalizer);
  std::uint64_t rows = job_.numbering.rows = tokens;
  for (const StoredCorpus& stored : stored_) {
    job_.numbering.listed_sources += stored.is_listed() ? 1 : 0;
    job_.numbering.rows += stored.tokens();
    rows += stored.distinct_rows();
  }
  if (job_.numbering.rows == 0) throw std::invalid_argument("the corpus has no words");

  const std::uint64_t shard_rows = job_.numbering.shard_rows =
      std::min(std::max(options.shard_rows, rows / kPreferredShards), options.max_shard_rows);
  const std::uint64_t samples = (rows / shard_rows + 8) * kSamplesPerShard;
  Array<Token> sample = sample_corpus(job_, samples, rows);
  for (const StoredCorpus& stored : stored_)
    stored.sample(job_, stored.distinct_rows() / (rows / samples + 1), sample);
  job_.plan =
      ShardPlan(options.order, job_.numbering.ids, rows, shard_rows, {sample, options.order});
  memory_needs_ = MemoryNeeds(job_, spellings_, rows, {sample, options.order});

  job_.table.order = options.order;
  job_.table.closes_sentences = options.boundaries;
  job_.table.rule.kind = Rule::Kind::kCounts;  // until a smoothing method is chosen
  job_.table.set_vocabulary(spellings_, job_.numbering.words);
  job_.store->write(channels::kTableSpec[0], {&job_.table, 1});
  job_.store->write(channels::kNumbering[0], {&job_.numbering, 1});
  job_.store->write(channels::kShards[0], job_.plan.shards());
}

void Builder::load_plan() {
  job_.is_worker = true;
  job_.table = ChunkReader(*job_.store, channels::kTableSpec[0]).next()[0];
  job_.numbering = ChunkReader(*job_.store, channels::kNumbering[0]).next()[0];
  job_.plan = ShardPlan(job_.store->read_all(channels::kShards[0]));
}

}  // namespace hashgram
