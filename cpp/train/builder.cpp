#include "train/builder.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <stdexcept>

#include "train/assemble.hpp"
#include "train/corpus.hpp"
#include "train/count.hpp"
#include "train/estimate.hpp"
#include "vocab/normalizing_word_map.hpp"

namespace hashgram {
namespace {

constexpr std::uint64_t kPreferredPieces = 1000;  // with more, parcels get small
constexpr std::uint64_t kSamplesPerPiece = 128;

}  // namespace

Builder::Builder(BuildOptions options, std::shared_ptr<Store> store)
    : job_{std::move(options), std::move(store), {}, {}} {
  const BuildOptions& given = job_.options;
  if (given.order < 1 || given.order > kMaxOrder)
    throw std::invalid_argument("the order is out of range");
  if (!given.prune.empty() &&
      (given.prune.size() != given.order || !std::ranges::is_sorted(given.prune))) {
    throw std::invalid_argument(
        "pruning needs a threshold for each order, none below the one before");
  }
}

void Builder::add_counts(const Table& counts, std::uint32_t reader) {
  stored_.emplace_back(job_, counts, reader);
}

void Builder::settle(std::span<const std::uint32_t> readers, std::uint64_t tokens,
                     const VocabularyRule& rule, const Normalizer& normalizer) {
  const BuildOptions& options = job_.options;
  spellings_ = number_words(job_, readers, rule, normalizer);
  std::uint64_t rows = job_.numbering.rows = tokens;
  for (StoredCorpus& stored : stored_) {
    stored.renumber(job_);
    job_.numbering.rows += stored.tokens();
    rows += stored.distinct_rows();
  }
  if (job_.numbering.rows == 0) throw std::invalid_argument("the corpus has no words");

  const std::uint64_t piece_rows = job_.numbering.piece_rows =
      std::min(std::max(options.piece_rows, rows / kPreferredPieces), options.max_piece_rows);
  const std::uint64_t samples = (rows / piece_rows + 8) * kSamplesPerPiece;
  Array<Token> sample = sample_corpus(job_, samples);
  for (const StoredCorpus& stored : stored_)
    stored.sample(samples / (rows / (stored.distinct_rows() + 1) + 1), sample);
  job_.plan = Plan(options.order, job_.numbering.ids, rows, piece_rows,
                   {sample, RowShape::bare(options.order)});

  header_.order = options.order;
  header_.closes_sentences = static_cast<std::uint32_t>(options.boundaries);
  header_.rule.kind = Rule::Kind::kCounts;
  describe_vocabulary(header_, spellings_, job_.numbering.words);
  ColumnWriter writer(*job_.store, {Topic::kPlan});
  writer.write(std::span(&header_, 1));
  writer.write(std::span(&job_.numbering, 1));
  writer.write(job_.plan.pieces());
}

void Builder::join() {
  ColumnReader reader(*job_.store, {Topic::kPlan});
  header_ = reader.next<ImageHeader>()[0];
  job_.numbering = reader.next<Numbering>()[0];
  job_.plan = Plan(reader.next<Piece>());
}

std::vector<Range> Builder::waves(Stage stage) const {
  if (stage == Stage::kScatter) {
    std::size_t tasks = scatter_tasks(job_, job_.store->parcels({Topic::kTokens})).size();
    for (const StoredCorpus& stored : stored_) tasks += stored.tasks();
    return {{0, tasks}};
  }
  if (stage == Stage::kAnswer) return {{0, job_.plan.size()}};
  std::vector<Range> generations = job_.plan.generations();
  if (stage == Stage::kCount) std::ranges::reverse(generations);
  return generations;
}

void Builder::run(Stage stage, Range tasks, unsigned threads,
                  const std::function<void(std::size_t)>& progress) {
  threads = std::clamp<std::size_t>(tasks.end - tasks.begin, 1, std::max(threads, 1U));
  std::vector<Outbox> outboxes;
  std::vector<Parcel> blocks;
  std::vector<Range> block_groups;
  if (stage == Stage::kScatter) {
    while (outboxes.size() < threads) outboxes.push_back(job_.outbox(Topic::kRows));
    blocks = job_.store->parcels({Topic::kTokens});
    block_groups = scatter_tasks(job_, blocks);
  } else if (stage == Stage::kEstimate) {
    while (outboxes.size() < threads)
      outboxes.emplace_back(job_.outbox(Topic::kBackoffs)).begin(backoff_shape(job_), 0);
  } else if (stage == Stage::kAssemble) {
    blueprint();
  }

  const auto scatter_task = [&](std::size_t task, Outbox& outbox) {
    if (task < block_groups.size()) {
      const Range group = block_groups[task];
      return scatter(job_, {&blocks[group.begin], group.end - group.begin}, outbox);
    }
    task -= block_groups.size();
    for (const StoredCorpus& stored : stored_) {
      if (task < stored.tasks()) return stored.scatter(job_, task, outbox);
      task -= stored.tasks();
    }
  };
  std::atomic<std::size_t> done{0};
  parallel_for(tasks.end - tasks.begin, threads, [&](std::size_t offset, unsigned worker) {
    const auto task = static_cast<std::uint32_t>(tasks.begin + offset);
    switch (stage) {
      case Stage::kScatter: scatter_task(task, outboxes[worker]); break;
      case Stage::kCount: count_piece(job_, task); break;
      case Stage::kAnswer: answer_piece(job_, task); break;
      case Stage::kEstimate: estimate_piece(job_, *smoothing_, task, outboxes[worker]); break;
      case Stage::kAssemble:
        assemble_piece(job_, blueprint(), smoothing_.get(), task, *sink_);
        break;
    }
    ++done;
    if (worker == 0 && progress) progress(done);
  });
  parallel_for(outboxes.size(), threads, [&](std::size_t worker) { outboxes[worker].flush(); });
  if (stage == Stage::kScatter && tasks.begin == 0 && tasks.end >= block_groups.size())
    job_.store->discard({Topic::kTokens});
}

Statistics Builder::statistics() const {
  Statistics statistics{job_.predictable_words(), std::vector<CountsOfCounts>(job_.options.order)};
  for (const Report& report : job_.store->read_all<Report>({Topic::kReport})) {
    CountsOfCounts& total = statistics.counts_of_counts[report.order - 1];
    std::ranges::transform(total, report.counts_of_counts, total.begin(), std::plus{});
  }
  return statistics;
}

Array<double> Builder::ask(std::span<const std::string_view> sentences, bool keep_empty,
                           const Normalizer& normalizer, std::size_t limit) {
  const unsigned order = job_.options.order;
  const DraftVocabulary vocabulary(spellings_, job_.numbering.words, job_.options.boundaries);
  Encoder encoder;
  TokenStream stream;
  std::optional<NormalizingLexicon> normalizing;
  const Lexicon* lexicon = &*vocabulary;
  if (normalizer)
    lexicon = &normalizing.emplace(*vocabulary, normalizer, job_.numbering.other_forms > 0);
  frame(encoder.encode(sentences, *lexicon), lexicon->boundaries(), {.keep_empty = keep_empty},
        stream);
  const std::size_t stride = (stream.tokens.size() - stream.sentences()) / limit + 1;
  Array<Token> tokens(order, kNoWord);
  tokens.append(stream.tokens.begin(), stream.tokens.end());
  Array<Token> cells;
  std::uint64_t random = 0;
  for (const Token& token : tokens) {
    if (opens_sentence(token) || ((random += kGoldenRatio) >> 32) * stride >> 32 != 0) continue;
    cells.append(&token + 1 - order, &token + 1);
  }
  ask_about(job_, {cells, RowShape::bare(order)});
  Array<double> weights(cells.size() / order, 1);
  return weights;
}

Array<double> Builder::ask_sample() {
  const auto cells = job_.store->read_all<Token>({Topic::kSample});
  const Rows rows{cells, RowShape::with<std::uint64_t>(job_.options.order)};
  ask_about(job_, rows);
  Array<double> weights(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row)
    weights[row] = static_cast<double>(rows.payload<std::uint64_t>(row));
  return weights;
}

std::vector<double> Builder::choose_smoothing(std::string_view name, Parameters parameters) {
  smoothing_ = make_smoothing(name, parameters, statistics());
  header_.rule = smoothing_->rule();
  return smoothing_->parameters();
}

const Blueprint& Builder::blueprint() {
  if (!blueprint_)
    blueprint_.emplace(job_, header_, job_.store->read_all<Report>({Topic::kReport}));
  return *blueprint_;
}

std::size_t Builder::image_size() { return ImageLayout(blueprint().header).size; }

void Builder::finish() { assemble_front(job_, blueprint(), spellings_, *sink_); }

}  // namespace hashgram
