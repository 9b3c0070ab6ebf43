#include "train/stored_corpus.hpp"

#include <stdexcept>

#include "platform/parallel.hpp"
#include "train/corpus.hpp"

namespace hashgram {

StoredCorpus::StoredCorpus(const Job& job, const Table& counts, std::uint32_t reader)
    : counts_(&counts), reader_(reader), order_(job.options.order) {
  if (counts.spec().rule.kind != Rule::Kind::kCounts || counts.order() < order_) {
    throw std::invalid_argument("the table does not hold counts of that order");
  }
  if (job.is_worker) return;
  WordList words;
  Array<std::uint64_t> frequencies;
  for (WordId id = 0; id < counts.spec().words; ++id) {
    words.add(counts.vocabulary().spelling(id));
    frequencies.push_back(as_count(counts.unigrams()[id]));
    tokens_ += frequencies.back();
  }
  write_words(*job.store, reader, words, frequencies);

  const std::size_t task_rows = job.buffer_bytes() / ((order_ + 2) * sizeof(Token));
  for (unsigned order = 1; order <= order_; ++order) {
    std::ranges::move(slice_groups(counts, order, task_rows), std::back_inserter(tasks_));
  }
}

void StoredCorpus::renumber(const Job& job) {
  ids_ = job.store->read_all(channels::kFinalIds[reader_]);
}

void StoredCorpus::sample(std::size_t rows, Array<Token>& cells) const {
  const std::uint64_t one_in = distinct_rows() / std::max<std::size_t>(rows, 1) + 1;
  NgramList list;
  for (const Slice slice : slices_of(*counts_, order_)) {
    list_ngrams(*counts_, sample_of(slice, one_in), list);
    for (const WordId word : list.words) cells.push_back(ids_[word]);
    counts_->release_pages();
  }
}

// A row's weight is the number of tokens for which it was the whole n-gram. That is the n-gram's
// count minus the counts of the n-grams that extend it leftwards. Below the highest order, this
// leaves 0 except at the start of a sentence. If there is no <s> to mark those starts, each n-gram
// sends its suffix a negative weight.
void StoredCorpus::shuffle(const Job& job, std::size_t task, std::span<const Slice> slices,
                           ShuffleBuffer& buffer) const {
  const WordId start = counts_->vocabulary().boundaries().start;
  const RowWriter writer(buffer, channels::kWeightedRows, order_, {reader_, task});
  NgramList list;
  std::array<Token, kMaxOrder> padded;
  const std::span<const Token> row(padded.data(), order_);
  for (const Slice slice : slices) {
    list_ngrams(*counts_, slice, list);
    const unsigned oldest = order_ - list.order;
    padded.fill(kNoWord);
    for (std::size_t i = 0; i < list.size(); ++i) {
      const std::uint64_t count = as_count(list.values[i]);
      if (count == 0 || (oldest > 0 && start != kNoWord && list[i][0] != start)) continue;
      for (unsigned k = 0; k < list.order; ++k) padded[oldest + k] = ids_[list[i][k]];
      writer.add(job.plan.shard_of(row), row, count);
      if (start != kNoWord || list.order == 1) continue;
      padded[oldest] = kNoWord;
      writer.add(job.plan.shard_of(row), row, 0 - count);
    }
    counts_->release_pages();
    poll_interrupt();
  }
  buffer.flush();
}

}  // namespace hashgram
