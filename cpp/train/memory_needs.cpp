#include "train/memory_needs.hpp"

#include <algorithm>
#include <unordered_map>

namespace hashgram {
namespace {

// The most that any stage takes for a shard that holds one order. Its trie also has a level for
// each lower order, and those levels may be just as large.
std::uint64_t shard_bytes(std::uint64_t ngrams, unsigned order) {
  const std::uint64_t inserting = 24 * order + 32;  // keys and their index, and counts
  const std::uint64_t reporting = 16 * order + 64;  // keys, contexts or hashes, and suffixes
  return ngrams * std::max(inserting, reporting);
}

// Estimates how many distinct n-grams each shard has in its largest order.
std::vector<double> ngrams_of_shards(const BuildJob& job, std::uint64_t rows, const Rows& sample) {
  const double scale =
      static_cast<double>(rows) / static_cast<double>(std::max<std::size_t>(sample.size(), 1));
  const auto words = static_cast<double>(job.numbering.ids);
  std::vector<double> ngrams(job.plan.size(), 0);
  for (std::size_t row = 0; row < sample.size(); ++row)
    (void)job.plan.walk(sample.tokens(row), [&](std::uint32_t shard) { ngrams[shard] += scale; });
  ngrams[0] = words;

  // In a large shard, most rows have one context or a few, and each has at most one n-gram a word.
  const auto usual = static_cast<double>(2 * job.workload.shard_rows);
  std::vector<std::unordered_map<std::uint64_t, double>> contexts(job.plan.size());
  for (std::size_t row = 0; row < sample.size(); ++row) {
    const std::span<const Token> tokens = sample.tokens(row);
    std::uint64_t context = 0;
    (void)job.plan.walk(tokens, [&](std::uint32_t shard) {
      if (shard == 0) return;
      context = (context + tokens[tokens.size() - job.plan[shard].first_order]) * kGoldenRatio;
      if (ngrams[shard] > std::max(words, usual)) contexts[shard][context] += scale;
    });
  }
  for (std::size_t shard = 1; shard < ngrams.size(); ++shard) {
    if (contexts[shard].empty()) continue;
    ngrams[shard] = 0;
    for (const auto& [context, count] : contexts[shard]) ngrams[shard] += std::min(count, words);
  }
  return ngrams;
}

}  // namespace

MemoryNeeds::MemoryNeeds(VocabularySize size, unsigned order)
    : words(size.spellings),
      numbering(size.numbering_bytes()),
      spellings(8 * size.spellings + 2 * size.text_bytes),  // the table gets a copy of the text
      widest_shard(shard_bytes(size.spellings, order)) {}

MemoryNeeds::MemoryNeeds(const BuildJob& job, const WordList& words, std::uint64_t rows,
                         const Rows& sample)
    : MemoryNeeds({job.numbering.ids, words.text().size()}, job.options.order) {
  for (const double ngrams : ngrams_of_shards(job, rows, sample)) {
    const Shard& shard = job.plan[shards.size()];
    const unsigned more_orders = shard.last_order - shard.first_order;
    shards.push_back(
        shard_bytes(static_cast<std::uint64_t>(ngrams), shard.last_order + more_orders));
  }
}

}  // namespace hashgram
