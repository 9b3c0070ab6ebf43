#include "import/importer.hpp"

#include <atomic>
#include <cmath>

#include "import/collect.hpp"
#include "import/placeholders.hpp"
#include "platform/parallel.hpp"
#include "shuffle/local_store.hpp"
#include "shuffle/sorting.hpp"
#include "stages/assemble.hpp"
#include "stages/runner.hpp"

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
  // A short n-gram is copied along with the words after it, for as long as there are enough.
  constexpr std::size_t kCopied = ShuffleBuffer::kSlack;
  const std::size_t length = length_;
  std::size_t i = 0;
  for (; length <= kCopied && i * length + kCopied <= ngrams.size(); ++i) {
    Token* row = &cells_[1 + rows_ * (length + 3)];
    std::memcpy(row, &ngrams[i * length], kCopied * sizeof(Token));
    std::memcpy(row + length, &values[i], sizeof(Values));
    row[length + 2] = kNoWord;
    if (++rows_ == kRun) send();
  }
  for (; i < values.size(); ++i) add(ngrams.subspan(i * length, length), values[i]);
}

void Importer::Feed::send() {
  std::array<std::uint32_t, kRun> shards;
  importer_->job_.plan.find_shards(&cells_[length_], width(), {shards.data(), rows_});
  for (std::size_t i = 0; i < rows_; ++i) writer_.copy(shards[i], &cells_[1 + i * width()]);
  sent_ += std::exchange(rows_, 0);
  if (sent_ % (256 * kRun) == 0) importer_->allowance_.release_source();
}

void Importer::Feed::close() {
  send();
  buffer_->flush();
  const std::scoped_lock lock(importer_->mutex_);
  importer_->fed_rows_ += sent_;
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
    : allowance_(options.allowance),
      spellings_(with_markers(std::move(words))),
      unigrams_(std::move(unigrams)),
      vocabulary_(spellings_, unigrams_.size(), options.closes_sentences) {
  job_.options.order = job_.table.order = options.order;
  job_.options.product = Product::kImport;
  job_.options.boundaries = job_.table.closes_sentences = options.closes_sentences;
  job_.table.rule = options.rule;
  job_.table.set_vocabulary(spellings_, unigrams_.size());
  job_.options.buffer_bytes = std::min(job_.options.buffer_bytes, allowance_.thread_bytes / 3);
  job_.store = make_store();
  Workload& workload = job_.workload;
  job_.numbering.words = job_.numbering.ids = unigrams_.size();
  workload.rows = std::min(options.expected_ngrams, std::uint64_t{1} << 40);
  workload.shard_rows = std::max(job_.options.shard_rows, workload.rows / kPreferredShards + 1);
  // The expected number may be far too high, so it must not lead to a vast plan.
  workload.shard_rows =
      std::clamp(most_shard_rows() / 4, workload.shard_rows / 8, workload.shard_rows);
  const std::size_t samples = workload.rows / workload.shard_rows * 32;
  const Array<Token> sample =
      draw_words(unigrams_, samples * options.order, vocabulary().boundaries().start);
  job_.plan = ShardPlan(options.order, job_.numbering.words, workload.rows, workload.shard_rows,
                        {sample, options.order});
}

std::shared_ptr<Store> Importer::make_store() const {
  return std::make_shared<LocalStore>(allowance_.store_bytes, allowance_.folder);
}

std::uint64_t Importer::most_shard_rows() const {
  return std::max<std::uint64_t>(allowance_.thread_bytes / (64 + 12 * job_.options.order), 64);
}

bool Importer::has_large_shard(unsigned threads) const {
  if (fed_rows_ <= most_shard_rows()) return false;
  std::atomic<bool> found = false;
  parallel_for(job_.plan.size(), threads, [&](std::size_t shard) {
    if (!found && count_rows(*job_.store, channels::kImportedRows[shard]) > most_shard_rows())
      found = true;
  });
  return found;
}

// Pads the rows to the model's order.
Array<Token> Importer::sample_rows(std::uint64_t one_in, unsigned threads) const {
  std::vector<Array<Token>> samples(job_.plan.size());
  parallel_for(job_.plan.size(), threads, [&](std::size_t shard) {
    Array<Token>& sample = samples[shard];
    std::uint64_t row = shard % one_in;
    for (const Chunk& chunk : job_.store->chunks(channels::kImportedRows[shard])) {
      const unsigned length = chunk.label.tag;
      const std::size_t row_bytes = length * kCellBytes + sizeof(Values);
      for (; row < chunk.size / row_bytes; row += one_in) {
        sample.resize(sample.size() + job_.options.order, kNoWord);
        job_.store->read_bytes(chunk, row * row_bytes,
                               std::as_writable_bytes(std::span(sample).last(length)));
      }
      row -= chunk.size / row_bytes;
    }
  });
  Array<Token> all;
  for (const Array<Token>& sample : samples) all.append(sample.begin(), sample.end());
  return all;
}

// Makes a plan from the rows themselves, and feeds them again. The second store takes the memory
// that the image will have later.
void Importer::plan_again(unsigned threads) {
  Workload& workload = job_.workload;
  workload.rows = fed_rows_;
  workload.shard_rows = std::min(workload.shard_rows, most_shard_rows() / 4);
  const Array<Token> sample = sample_rows(workload.shard_rows / 64 + 1, threads);
  const ShardPlan old_plan =
      std::exchange(job_.plan, ShardPlan(job_.options.order, job_.numbering.words, workload.rows,
                                         workload.shard_rows, {sample, job_.options.order}));
  const std::shared_ptr<Store> old_store = std::exchange(job_.store, make_store());
  parallel_for(old_plan.size(), threads, [&](std::size_t shard) {
    std::unique_ptr<Feed> feed;
    std::size_t feeds = 0;
    unsigned length = 0;
    for_each_chunk(*old_store, channels::kImportedRows[shard], [&](const auto& rows, Sender) {
      if (std::exchange(length, rows.length) != rows.length) {
        if (feed) feed->close();
        feed = std::make_unique<Feed>(*this, Sender(shard, feeds++), length);
      }
      for (std::size_t i = 0; i < rows.size(); ++i) feed->add(rows.tokens(i), rows.payload(i));
      poll_interrupt();
    });
    if (feed) feed->close();
  });
  idle_buffers_.clear();
}

Pages Importer::run_stages(unsigned threads) {
  idle_buffers_.clear();
  // The first plan is only a guess from the unigrams, so a shard may not fit a thread's memory.
  if (has_large_shard(threads)) plan_again(threads);
  job_.store->write(channels::kImportedUnigrams[0], unigrams_);
  run_stage(job_, ShardOrder::kChildrenFirst, threads,
            [&](std::uint32_t shard, ShuffleBuffer&) { collect_shard(job_, shard); });
  const ImportStatistics statistics = import_statistics(job_);
  if (statistics.placeholders > 0) fill_placeholders(job_, threads);
  run_stage(job_, ShardOrder::kAny, threads,
            std::bind_front(mark_contexts, std::cref(job_), statistics));
  const TablePlan table = plan_table(job_);
  DraftImage image(table.image_size(), allowance_);
  run_stage(job_, ShardOrder::kParentsFirst, threads, [&](std::uint32_t shard, ShuffleBuffer&) {
    assemble_shard(job_, table.segments_of(shard), nullptr, shard, image);
  });
  finish_table(job_, table, spellings_, image);
  return image.finish();
}

// Starts afresh with the n-grams of a table, and a placeholder for each prefix of a missing
// context.
void Importer::feed_again(const Pages& image, unsigned threads) {
  const unsigned top = job_.options.order;
  LocalStore missing(allowance_.thread_bytes / 2, allowance_.folder);
  for_each_chunk(*job_.store, channels::kMissingContexts[0], [&](const auto& rows, Sender shard) {
    write_rows(missing, channels::kMissingContexts[0], shard, rows);
  });
  job_.store = make_store();
  fed_rows_ = 0;

  const Table table(image.bytes(), image.is_file());
  for (unsigned order = 2; order <= top; ++order) {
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

  Feed feed(*this, {top + 1, 0}, top);
  for_each_chunk(missing, channels::kMissingContexts[0], [&](const Rows& rows, Sender) {
    // They are sorted so that the table does not depend on the timing of threads.
    for (const std::uint32_t row : sort_rows(rows)) {
      const auto context = unpadded(rows.tokens(row));
      for (std::size_t length = 2; length <= context.size(); ++length)
        feed.add(context.first(length), kPlaceholder);
    }
    poll_interrupt();
  });
  feed.close();
}

// Missing suffixes are added while the n-grams are collected. Missing contexts are only discovered
// while the table is assembled. They are rare enough that it is then simply built a second time.
Imported Importer::finish(unsigned threads) {
  Pages image = run_stages(threads);
  const ImportStatistics first = import_statistics(job_);
  std::uint64_t filled = first.placeholders;
  if (count_rows(*job_.store, channels::kMissingContexts[0]) > 0) {
    feed_again(std::exchange(image, {}), threads);
    image = run_stages(threads);
    filled += import_statistics(job_).placeholders;
  }
  job_.store.reset();
  return {std::move(image), first.duplicates, filled};
}

}  // namespace hashgram
