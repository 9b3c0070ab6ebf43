#include "train/listed_counts.hpp"

#include <numeric>
#include <string>

#include "stages/insert.hpp"

namespace hashgram {
namespace {

// Inserts the rows of a partition into a trie, and adds up their payloads by order and id.
void sum_rows(const BuildJob& job, Partition<RowsOf<std::uint64_t>> partition, ShardTrie& trie,
              std::vector<Array<std::uint64_t>>& sums) {
  insert_rows(job, partition, trie,
              [&](const auto& rows, std::size_t row, unsigned order, std::uint32_t id) {
                if (id >= sums[order].size()) [[unlikely]]
                  sums[order].resize(trie.size(order), 0);
                sums[order][id] += rows.payload(row);
              });
}

std::string describe_fault(const CountAudit& audit, const WordList& spellings) {
  const bool of_context = audit.fault == CountAudit::Fault::kContext;
  std::string ngram;
  for (const WordId word : std::span(audit.words).first(audit.order - (of_context ? 1 : 0))) {
    ngram += ngram.empty() ? '\'' : ' ';
    ngram += spellings[word < spellings.size() ? word : kUnknown].substr(0, 100);
  }
  ngram += '\'';
  const std::string longer = std::string("n-grams that ") + (of_context ? "start" : "end") +
                             " with " + ngram + " and have one more word";
  if (audit.count == 0) {
    return "the counts have " + longer + ", but lack their " +
           (of_context ? "context " : "suffix ") + ngram +
           "; see that no file is missing, and that no order was cut more than those above";
  }
  return "the " + longer + " occur " + std::to_string(audit.needed) + " times, but " + ngram +
         " only " + std::to_string(audit.count) +
         "; see that the counts are raw, and that no file is missing or given twice";
}

}  // namespace

ListedCounts::ListedCounts(const BuildJob& job, std::uint32_t index, ShardTrie& trie)
    : job_(&job),
      index_(index),
      counts_(trie.orders() + 1),
      extended_(trie.orders() + 1),
      cut_after_context_(trie.orders() + 1),
      cut_(trie.orders() + 1) {
  if (!job.has_listed_counts()) return;
  sum_rows(job, channels::kListedNgrams[index], trie, counts_);
  sum_rows(job, channels::kListedSuffixes[index], trie, extended_);
}

void ListedCounts::compare(const ShardTrie& trie) {
  if (!job_->has_listed_counts()) return;
  for (unsigned order = 1; order <= trie.orders(); ++order) {
    counts_[order].resize(trie.size(order), 0);
    extended_[order].resize(trie.size(order), 0);
  }
  compare_contexts(trie);
  compare_suffixes(trie);
  extended_ = {};
  if (audit_.is_cut != 0 || audit_.fault != CountAudit::Fault::kNone)
    job_->store->write(channels::kCountAudits[0], {&audit_, 1}, from_task(index_));
}

void ListedCounts::note_fault(CountAudit::Fault fault, const ShardTrie& trie, unsigned order,
                              std::uint32_t id, std::uint64_t count, std::uint64_t needed) {
  if (audit_.fault != CountAudit::Fault::kNone) return;
  audit_ = {.fault = fault, .order = order, .count = count, .needed = needed};
  trie.spell(order, id, audit_.words.data());
}

void ListedCounts::compare_contexts(const ShardTrie& trie) {
  if (trie.orders() == 1) return;
  ShardTrie contexts(trie.orders() - 1);
  Columns totals(trie.orders());
  sum_rows(*job_, channels::kListedContexts[index_], contexts, totals);

  Array<std::uint32_t> context(trie.size(1), 0);  // each n-gram's, as an id in `contexts`
  for (unsigned order = 2; order <= trie.orders(); ++order) {
    poll_interrupt();
    context = contexts.level(order - 1).match(trie.keys(order), context);
    if (order < job_->plan[index_].first_order) continue;
    // All the contexts that are not listed share one more entry, whose total is 0.
    const auto unlisted = static_cast<std::uint32_t>(contexts.size(order - 1));
    Array<std::uint64_t>& total = totals[order - 1];
    total.resize(unlisted + 1, 0);
    Array<std::uint64_t> followers(total.size(), 0);
    for (std::size_t id = 0; id < context.size(); ++id)
      followers[std::min(context[id], unlisted)] += counts_[order][id];
    for (std::uint32_t id = 0; id < context.size(); ++id) {
      const std::uint32_t h = std::min(context[id], unlisted);
      if (followers[h] > total[h] && counts_[order][id] > 0)
        note_fault(CountAudit::Fault::kContext, trie, order, id, total[h], followers[h]);
    }

    // Without boundaries, an n-gram that was cut cannot be told from the end of a sentence.
    if (!job_->options.boundaries) continue;
    for (std::size_t h = 0; h < total.size(); ++h) total[h] -= std::min(total[h], followers[h]);
    cut_[order] = std::reduce(total.begin(), total.end());
    if (cut_[order] == 0) continue;
    audit_.is_cut = 1;
    for (const std::uint32_t h : context)
      cut_after_context_[order].push_back(total[std::min(h, unlisted)]);
  }
}

void ListedCounts::compare_suffixes(const ShardTrie& trie) {
  const unsigned first_order = job_->plan[index_].first_order;
  for (unsigned order = trie.orders(); order >= first_order; --order) {
    const Array<NgramKey>& keys = trie.keys(order);
    const bool may_be_cut = job_->options.boundaries && order < job_->options.order;
    for (std::uint32_t id = 0; id < keys.size(); ++id) {
      std::uint64_t& count = counts_[order][id];
      const std::uint64_t extended = extended_[order][id];
      if (order > 1) extended_[order - 1][keys[id].suffix] += count;
      if (extended > count)
        note_fault(CountAudit::Fault::kSuffix, trie, order, id, count, extended);
      count -= std::min(count, extended);
      if (may_be_cut && count > 0 && keys[id].word != job_->numbering.start) audit_.is_cut = 1;
    }
  }
  send_suffixes(*job_, index_, trie, channels::kListedSuffixes, extended_[first_order - 1]);
}

void ListedCounts::write_cut(std::span<const Array<std::uint32_t>> context_ids) const {
  if (audit_.is_cut == 0) return;
  ChunkWriter writer(*job_->store, channels::kCutCounts[index_]);
  for (unsigned order = job_->plan[index_].first_order; order < cut_.size(); ++order) {
    Array<std::uint64_t> cut;
    for (std::size_t id = 0; id < cut_after_context_[order].size(); ++id) {
      const std::uint32_t h = context_ids[order][id];
      if (h >= cut.size()) cut.resize(h + 1, 0);
      cut[h] = cut_after_context_[order][id];
    }
    writer.write(cut);
  }
}

bool check_listed_counts(const BuildJob& job, const WordList& spellings) {
  const Array<CountAudit> audits = job.store->read_all(channels::kCountAudits[0]);
  for (const CountAudit& audit : audits) {
    if (audit.fault != CountAudit::Fault::kNone)
      throw FormatError(describe_fault(audit, spellings));
  }
  return !audits.empty();
}

}  // namespace hashgram
