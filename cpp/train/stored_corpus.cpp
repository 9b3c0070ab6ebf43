#include "train/stored_corpus.hpp"

#include <stdexcept>

#include "train/corpus.hpp"
#include "platform/parallel.hpp"

namespace hashgram {
namespace {

constexpr std::uint64_t kFirstSender = std::uint64_t{1} << 42;  // after any block of text

}  // namespace

StoredCorpus::StoredCorpus(const Job& job, const Table& counts, std::uint32_t reader)
    : counts_(&counts), reader_(reader), order_(job.options.order) {
  if (counts.header().rule.kind != Rule::Kind::kCounts || counts.order() < order_) {
    throw std::invalid_argument("the table does not hold counts of that order");
  }
  WordList words;
  Array<std::uint64_t> frequencies;
  for (WordId id = 0; id < counts.header().words; ++id) {
    words.add(counts.vocabulary().spelling(id));
    frequencies.push_back(as_count(counts.unigrams()[id]));
    tokens_ += frequencies.back();
  }
  post_words(*job.store, reader, words, frequencies);

  const std::size_t task_nodes = job.outbox_bytes() / ((order_ + 2) * sizeof(Token));
  for (unsigned order = 1; order <= order_; ++order) {
    std::ranges::move(slice_groups(counts, order, task_nodes), std::back_inserter(tasks_));
  }
}

void StoredCorpus::renumber(const Job& job) {
  ids_ = job.store->read_all<WordId>({Topic::kRenumber, reader_});
}

void StoredCorpus::sample(std::size_t rows, Array<Token>& cells) const {
  // Buckets are filled at random, so the first few of each slice are a fair sample.
  const std::uint64_t one_in = distinct_rows() / std::max<std::size_t>(rows, 1) + 1;
  NgramList list;
  for (Slice slice : slices_of(*counts_, order_)) {
    slice.end = std::min<Node>(
        slice.end, slice.begin + round_up((slice.end - slice.begin) / one_in, 1U << kLaneBits));
    list_ngrams(*counts_, slice, list);
    for (const WordId word : list.words) cells.push_back(ids_[word]);
    counts_->release_pages();
  }
}

// A row's weight is the number of tokens whose whole n-gram it is. That is an n-gram's count, less
// those of its left extensions, which leaves nothing below the top order but at a sentence's start.
void StoredCorpus::scatter(const Job& job, std::size_t task, Outbox& outbox) const {
  const WordId start = counts_->vocabulary().boundaries().start;
  outbox.begin(RowShape::with<std::uint64_t>(order_),
               kFirstSender + (std::uint64_t{reader_ & 0xFFFF} << 24 | task));
  NgramList list;
  std::array<Token, kMaxOrder> padded;
  const std::span<const Token> row(padded.data(), order_);
  for (const Slice slice : tasks_[task]) {
    list_ngrams(*counts_, slice, list);
    const unsigned oldest = order_ - list.order;
    padded.fill(kNoWord);
    for (std::size_t i = 0; i < list.size(); ++i) {
      const std::uint64_t count = as_count(list.values[i]);
      if (count == 0 || (oldest > 0 && start != kNoWord && list[i][0] != start)) continue;
      for (unsigned k = 0; k < list.order; ++k) padded[oldest + k] = ids_[list[i][k]];
      outbox.add(job.plan.owner(row), row, count);
      if (start != kNoWord || list.order == 1) continue;
      padded[oldest] = kNoWord;
      outbox.add(job.plan.owner(row), row, 0 - count);
    }
    counts_->release_pages();
    poll_interrupt();
  }
  outbox.flush();
}

}  // namespace hashgram
