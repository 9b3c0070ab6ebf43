#include "train/importer.hpp"

#include <cmath>

#include "platform/parallel.hpp"
#include "shuffle/local_store.hpp"
#include "train/collect.hpp"
#include "train/runner.hpp"

namespace hashgram {
namespace {

// Draws words by their unigram probabilities. The shards must be planned before any longer n-gram
// is known, and rows of such words show well enough which shards will be large.
Array<Token> draw_words(const Array<Values>& unigrams, std::size_t cells, WordId start) {
  Array<double> running(unigrams.size());
  double total = 0;
  for (WordId word = 0; word < unigrams.size(); ++word) {
    running[word] = total +=
        word == start ? 0 : std::pow(10.0, std::clamp(unigrams[word].log10, -30.0F, 0.0F));
  }
  Array<Token> tokens(cells);
  std::uint64_t random = 0;
  for (Token& token : tokens) {
    random = random * 6364136223846793005U + 1;
    token = std::lower_bound(running.begin(), running.end() - 1,
                             total * 0x1p-64 * static_cast<double>(random)) -
            running.begin();
  }
  return tokens;
}

std::span<const WordId> unpadded(std::span<const Token> row) {
  return row.subspan(std::ranges::count(row, kNoWord));
}

// Gives each placeholder the probability that backing off would give it. Shorter n-grams go first,
// because one placeholder may back off to another.
void fill_placeholders(DraftTable& draft, const Rows& placeholders) {
  const auto values = [&](std::span<const WordId> ngram) {
    const auto found = draft.table().find(ngram);
    if (!found) throw std::logic_error("an imported n-gram lacks its context or suffix");
    return *found;
  };
  for (unsigned order = 2; order <= draft.table().order(); ++order) {
    for (std::size_t row = 0; row < placeholders.size(); ++row) {
      const auto ngram = unpadded(placeholders.tokens(row));
      if (ngram.size() != order) continue;
      draft.set_log10(
          ngram, values(ngram.subspan(1)).log10 + values(ngram.first(order - 1)).log10_backoff);
      if (row % 4096 == 0) poll_interrupt();
    }
  }
}

}  // namespace

Importer::Feed::Feed(Importer& importer, Sender sender, unsigned length)
    : importer_(&importer),
      length_(length),
      cells_(1 + kRun * width() + ShuffleBuffer::kSlack, kNoWord),
      buffer_(importer.borrow_buffer()),
      writer_(*buffer_, channels::kImportedRows, length, sender) {
  if (length < 2 || length > importer.job_.options.order)
    throw std::invalid_argument("the n-grams' length is out of range");
}

void Importer::Feed::add_all(std::span<const WordId> ngrams, std::span<const Values> values) {
  for (std::size_t i = 0; i < values.size(); ++i)
    add(ngrams.subspan(i * length_, length_), values[i]);
}

void Importer::Feed::send() {
  std::array<std::uint32_t, kRun> shards;
  importer_->job_.plan.find_shards(&cells_[length_], width(), {shards.data(), rows_});
  for (std::size_t i = 0; i < rows_; ++i) writer_.copy(shards[i], &cells_[1 + i * width()]);
  rows_ = 0;
}

void Importer::Feed::close() {
  send();
  buffer_->flush();
  const std::scoped_lock lock(importer_->mutex_);
  importer_->idle_buffers_.push_back(std::move(buffer_));
}

std::unique_ptr<ShuffleBuffer> Importer::borrow_buffer() {
  const std::scoped_lock lock(mutex_);
  if (idle_buffers_.empty()) return std::make_unique<ShuffleBuffer>(job_.make_buffer());
  auto buffer = std::move(idle_buffers_.back());
  idle_buffers_.pop_back();
  return buffer;
}

Importer::Importer(const ImportOptions& options, WordList words, Array<Values> unigrams)
    : spellings_(with_markers(std::move(words))),
      unigrams_(std::move(unigrams)),
      vocabulary_(spellings_, unigrams_.size(), options.closes_sentences) {
  job_.options.order = job_.table.order = options.order;
  job_.options.product = Product::kImport;
  job_.options.boundaries = job_.table.closes_sentences = options.closes_sentences;
  job_.table.rule = options.rule;
  job_.table.set_vocabulary(spellings_, unigrams_.size());
  job_.store = std::make_shared<LocalStore>();
  Numbering& numbering = job_.numbering;
  numbering.words = numbering.ids = unigrams_.size();
  numbering.rows = std::min(options.expected_ngrams, std::uint64_t{1} << 40);
  numbering.shard_rows = std::max(job_.options.shard_rows, numbering.rows / kPreferredShards + 1);
  const std::size_t samples = numbering.rows / numbering.shard_rows * 32;
  const Array<Token> sample =
      draw_words(unigrams_, samples * options.order, vocabulary().boundaries().start);
  job_.plan = ShardPlan(options.order, numbering.words, numbering.rows, numbering.shard_rows,
                        {sample, options.order});
}

Pages Importer::run_stages(unsigned threads) {
  idle_buffers_.clear();
  job_.store->write(channels::kImportedUnigrams[0], unigrams_);
  StageRunner runner(job_);
  runner.run_all(Stage::kCollect, threads);
  runner.run_all(Stage::kMarkContexts, threads);
  const auto sink = std::make_shared<MemorySink>(runner.image_size());
  runner.write_to(sink);
  runner.run_all(Stage::kAssemble, threads);
  runner.finish(spellings_);
  return sink->pages();
}

// Starts afresh with the n-grams of `table`, and a placeholder for each prefix of a missing
// context.
void Importer::feed_again(const Table& table, const Rows& missing_contexts, unsigned threads) {
  job_.store = std::make_shared<LocalStore>();
  for (unsigned order = 2; order <= table.order(); ++order) {
    const auto groups = slice_groups(table, order, kFeedSize);
    parallel_for(groups.size(), threads, [&](std::size_t group) {
      Feed feed(*this, {order, group}, order);
      NgramList list;
      for (const Slice slice : groups[group]) {
        list_ngrams(table, slice, list);
        feed.add_all(list.words, list.values);
      }
      feed.close();
    });
  }

  // The contexts are sorted so that the table does not depend on the timing of threads.
  std::vector<std::span<const WordId>> contexts;
  for (std::size_t row = 0; row < missing_contexts.size(); ++row)
    contexts.push_back(unpadded(missing_contexts.tokens(row)));
  std::ranges::sort(contexts, std::ranges::lexicographical_compare);
  Feed feed(*this, {table.order() + 1, 0}, table.order());
  for (const auto context : contexts) {
    for (std::size_t length = 2; length <= context.size(); ++length)
      feed.add(context.first(length), kPlaceholder);
  }
  feed.close();
}

// Missing suffixes are added while the n-grams are collected. Missing contexts are only discovered
// while the table is assembled. They are rare enough that it is then simply built a second time.
Imported Importer::finish(unsigned threads) {
  const unsigned order = job_.options.order;
  Pages image = run_stages(threads);
  const std::uint64_t duplicates = import_statistics(job_).duplicates;
  Array<Token> cells;
  const auto missing = read_rows(*job_.store, channels::kMissingContexts[0], order - 1, cells);
  if (!cells.empty()) {
    feed_again(Table(std::exchange(image, {}).bytes()), missing, threads);
    image = run_stages(threads);
  }
  const auto placeholders = read_rows(*job_.store, channels::kPlaceholders[0], order, cells);
  job_.store.reset();
  DraftTable draft(std::move(image));
  fill_placeholders(draft, placeholders);
  return {std::move(draft).finish(), duplicates, placeholders.size()};
}

}  // namespace hashgram
