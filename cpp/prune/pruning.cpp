#include "prune/pruning.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "prune/history.hpp"
#include "prune/subset.hpp"

namespace hashgram {
namespace {

// Returns the rise in entropy, in nats, if each n-gram alone were dropped. A suffix or a context
// gets at least the loss of the n-grams that need it. The result is indexed by order, from 2.
std::vector<Array<float>> losses(const Graph& graph, const Boundaries& boundaries,
                                 unsigned threads) {
  const auto history = history_probabilities(graph, boundaries);
  std::vector<Array<float>> loss(graph.order() + 1);
  UnlistedMass unlisted(graph[1].probability);
  for (unsigned order = 2; order <= graph.order(); ++order) {
    const GraphLevel& level = graph[order];
    const Array<double> masses = next_masses(unlisted, graph, order - 1);
    loss[order].resize(level.size());
    parallel_runs(
        level.size(), 1 << 16, threads, [&](std::size_t first, std::size_t end, unsigned) {
          for (std::size_t i = first; i < end; ++i) {
            const double backoff = graph[order - 1].backoff[level.context[i]];
            const double lower = masses[level.context[i]];
            const double own = backoff * lower;
            const double p = level.probability[i];
            const double q = graph[order - 1].probability[level.suffix[i]];
            const double new_backoff = (own + p) / (lower + q);
            const double change = (p > 0 ? p * std::log(p / (q * new_backoff)) : 0) +
                                  (own > 0 ? own * std::log(backoff / new_backoff) : 0);
            const double weighted = history[order - 1][level.context[i]] * change;
            loss[order][i] = std::isnan(weighted) ? std::numeric_limits<float>::max()
                                                  : static_cast<float>(std::max(weighted, 0.0));
          }
        });
  }
  for (unsigned order = graph.order(); order > 2; --order) {
    for (std::size_t i = 0; i < graph[order].size(); ++i) {
      for (const std::uint32_t needed : {graph[order].suffix[i], graph[order].context[i]}) {
        loss[order - 1][needed] = std::max(loss[order - 1][needed], loss[order][i]);
      }
      if (i % (1 << 20) == 0) poll_interrupt();
    }
  }
  return loss;
}

KeptNgrams choose(const std::vector<Array<float>>& loss, float least_loss, std::uint64_t room) {
  Array<float> eligible;
  for (const Array<float>& level : loss)
    std::ranges::copy_if(level, std::back_inserter(eligible),
                         [&](float x) { return x >= least_loss; });
  std::uint64_t ties = UINT64_MAX;
  if (eligible.size() > room) {
    std::nth_element(eligible.begin(), eligible.begin() + room, eligible.end(), std::greater{});
    least_loss = eligible[room];
    ties = std::count(eligible.begin(), eligible.begin() + room, least_loss);
  }
  // Ties go to the lower orders first, so that no n-gram is kept without its suffix and its
  // context.
  KeptNgrams kept(loss.size());
  for (std::size_t order = 2; order < loss.size(); ++order) {
    kept[order].resize(loss[order].size());
    for (std::size_t i = 0; i < loss[order].size(); ++i) {
      const bool tied = loss[order][i] == least_loss && ties > 0;
      ties -= tied ? 1 : 0;
      kept[order][i] = static_cast<std::uint8_t>(tied || loss[order][i] > least_loss);
    }
  }
  return kept;
}

}  // namespace

Pages prune_by_entropy(const Table& table, double threshold, std::uint64_t max_ngrams,
                       unsigned threads) {
  const Graph graph(table, table.order(), threads);
  const std::uint64_t room = max_ngrams - std::min<std::uint64_t>(max_ngrams, table.spec().words);
  const KeptNgrams kept = choose(losses(graph, table.vocabulary().boundaries(), threads),
                                 static_cast<float>(std::log1p(threshold)), room);
  return keep_only(table, graph, kept, threads);
}

}  // namespace hashgram
