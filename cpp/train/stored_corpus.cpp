#include "train/stored_corpus.hpp"

#include "corpus/reader.hpp"
#include "corpus/token_reader.hpp"
#include "platform/parallel.hpp"

namespace hashgram {

StoredCorpus::StoredCorpus(const BuildJob& job, const CountSource& counts,
                           std::uint32_t first_reader)
    : counts_(&counts), first_reader_(first_reader), order_(job.options.order) {
  if (job.is_worker) return;  // the driver has done this
  Array<std::uint64_t> frequencies;
  for (std::uint32_t list = 0; list < counts.word_lists(); ++list) {
    const WordList words = counts.words(list, frequencies);
    for (std::uint64_t& frequency : frequencies) tokens_ += frequency *= counts.weight();
    write_words(*job.store, first_reader + list, words, frequencies);
    poll_interrupt();
  }

  for (unsigned order = 1; order <= order_; ++order) {
    const std::size_t task_rows = job.buffer_bytes() * 3 / 4 / ((order + 2) * sizeof(Token));
    std::ranges::move(counts.groups(order, task_rows), std::back_inserter(tasks_));
  }
}

std::uint64_t StoredCorpus::sent_ngrams() const {
  std::uint64_t ngrams = 0;
  for (unsigned order = is_listed() ? 1 : order_; order <= order_; ++order)
    ngrams += counts_->size(order);
  return ngrams;
}

// A row of text may add an n-gram of each order. A listed one adds only itself, but takes about
// twice the memory.
std::uint64_t StoredCorpus::distinct_rows() const {
  return is_listed() ? sent_ngrams() * 2 / order_ + 1 : sent_ngrams();
}

void StoredCorpus::sample(const BuildJob& job, std::size_t rows, Array<Token>& cells) const {
  const std::uint64_t one_in = sent_ngrams() / std::max<std::size_t>(rows, 1) + 1;
  FinalIds final_ids(*job.store, job.buffer_bytes() / 2);
  NgramList list;
  for (unsigned order = is_listed() ? 1 : order_; order <= order_; ++order) {
    for (const Slice slice : counts_->sample(order, one_in)) {
      const WordId* ids = final_ids[first_reader_ + counts_->list(slice, list)];
      for (std::size_t i = 0; i < list.size(); ++i) {
        cells.resize(cells.size() + order_ - order, kNoWord);
        for (const WordId word : list[i]) cells.push_back(ids[word]);
      }
      poll_interrupt();
    }
  }
}

void StoredCorpus::shuffle(const BuildJob& job, std::size_t task, std::span<const Slice> slices,
                           ShuffleBuffer& buffer) const {
  send(job, is_listed() ? Role::kListedNgrams : Role::kWholeRows, task, slices, buffer);
  if (is_listed()) send(job, Role::kListedContexts, task, slices, buffer);
}

void StoredCorpus::send(const BuildJob& job, Role role, std::size_t task,
                        std::span<const Slice> slices, ShuffleBuffer& buffer) const {
  const bool as_contexts = role == Role::kListedContexts;
  const auto channel = role == Role::kWholeRows ? channels::kWeightedRows
                       : as_contexts            ? channels::kListedContexts
                                                : channels::kListedNgrams;
  const WordId start = job.numbering.start;
  const WordId end = job.numbering.end;
  const std::uint64_t weight = counts_->weight();
  FinalIds final_ids(*job.store, job.buffer_bytes() / 2);
  NgramList list;
  std::array<Token, kMaxOrder> tokens{};
  for (const Slice slice : slices) {
    const std::uint32_t word_list = counts_->list(slice, list);
    const unsigned order = list.order;  // the same for all the slices
    if (as_contexts && order == order_) break;
    const WordId* ids = final_ids[first_reader_ + word_list];
    const RowWriter writer(buffer, channel, order, {first_reader_, task});
    // Below the highest order, only the n-grams that start a sentence were whole rows of the text.
    const bool only_starts = role == Role::kWholeRows && order < order_;
    // A context goes to the shard of the n-grams that follow it, whatever their last word is.
    const std::span<const Token> routed(tokens.data(), as_contexts ? order + 1 : order);
    for (std::size_t i = 0; i < list.size(); ++i) {
      const std::uint64_t count = as_count(list.values[i]) * weight;
      if (count == 0 || (only_starts && ids[list[i][0]] != start)) continue;
      for (unsigned k = 0; k < order; ++k) tokens[k] = ids[list[i][k]];
      if (as_contexts && tokens[order - 1] == end) {
        if (order > 1) continue;
        tokens[0] = start;  // it has no count of its own, but occurs as often as </s>
      }
      writer.add(job.plan.shard_of(routed), routed.first(order), count);
    }
    poll_interrupt();
  }
  buffer.flush();
}

}  // namespace hashgram
