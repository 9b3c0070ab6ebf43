#include "stages/backoffs.hpp"

#include <cmath>

#include "platform/log10.hpp"

namespace hashgram {

double usual_weight(const BuildJob& job, const Smoothing& smoothing, unsigned context_order) {
  if (context_order == 1 || context_order == job.options.order || !job.options.boundaries ||
      job.prunes() || job.has_listed_counts()) {
    return kUnsent;
  }
  const std::uint64_t count = 1;
  const std::uint32_t context = 0;
  const double lower = 1;
  ContextStatistics seen_once;
  seen_once.add(count);
  double probability = 0;
  double weight = 0;
  smoothing.estimate(
      {context_order + 1, {&count, 1}, {&context, 1}, {&lower, 1}, {}, {&seen_once, 1}},
      {&probability, 1}, {&weight, 1});
  return weight;
}

UnsentBackoffs unsent_backoffs(const BuildJob& job, const Smoothing& smoothing, unsigned order) {
  const Rule rule = smoothing.rule();
  const float no_context = rule.kind == Rule::Kind::kNoBackoff ? rule.log10 : kNoContext;
  const double weight = usual_weight(job, smoothing, order);
  float usual = no_context;
  if (!std::isnan(weight)) log10_all({&weight, 1}, &usual);
  return {usual, no_context};
}

void send_backoffs(const BuildJob& job, const ShardTrie& trie, unsigned order,
                   std::span<const std::uint32_t> context, std::span<const float> backoff,
                   ShuffleBuffer& buffer) {
  // All tasks use the same sender, since the order in which backoffs arrive does not matter.
  const RowWriter writer(buffer, channels::kBackoffs, job.options.order - 1, {});
  Array<std::uint32_t> examples(backoff.size());  // one n-gram that has each context
  for (std::uint32_t id = 0; id < context.size(); ++id) examples[context[id]] = id;
  std::size_t count = 0;
  for (std::size_t h = 0; h < backoff.size(); ++h) {
    examples[count] = examples[h];
    count += static_cast<std::size_t>(!std::isnan(backoff[h]));
  }
  // The contexts are spelled out one word at a time for many rows, so that the cache misses
  // overlap.
  constexpr std::size_t kRun = 512;
  const std::size_t top = job.options.order;
  Array<Token> cells(1 + kRun * top + ShuffleBuffer::kSlack, kNoWord);
  Token* rows = &cells[1];
  std::array<std::uint32_t, kRun> ids;
  std::array<std::uint32_t, kRun> shards;
  for (std::size_t first = 0; first < count; first += kRun) {
    const std::size_t size = std::min(kRun, count - first);
    std::copy_n(&examples[first], size, ids.begin());
    for (std::size_t i = 0; i < size; ++i) rows[i * top + top - 1] = kNoWord;
    for (unsigned n = order; n > 1; --n) {
      const NgramKey* keys = trie.keys(n).data();
      for (std::size_t i = 0; i < size; ++i) {
        rows[i * top + top - n] = keys[ids[i]].word;
        ids[i] = keys[ids[i]].suffix;
      }
    }
    job.plan.find_shards(rows + top - 2, top, {shards.data(), size});
    for (std::size_t i = 0; i < size; ++i)
      rows[i * top + top - 1] = std::bit_cast<Token>(backoff[context[examples[first + i]]]);
    for (std::size_t i = 0; i < size; ++i) writer.copy(shards[i], rows + i * top);
  }
}

}  // namespace hashgram
