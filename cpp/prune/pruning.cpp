#include "prune/pruning.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "prune/history.hpp"
#include "prune/subset.hpp"

namespace hashgram {
namespace {

using Losses = std::vector<PagedArray<float>>;  // indexed by order, from 2

// Gives a little more than the natural logarithm, cheaply. The bits of a double are
// nearly a straight line through its log2.
double log_or_more(double x) {
  const auto bits = static_cast<double>(std::bit_cast<std::int64_t>(x));
  return std::min(x - 1, (bits * 0x1p-52 - 1022.9) * std::numbers::ln2) + 1e-9;
}

// Returns the rise in entropy, in nats, if each n-gram alone were dropped. Where that is surely
// below `least_loss`, it gives 0.
Losses losses(const Graph& graph, std::span<const LevelWeights> weights,
              const Boundaries& boundaries, float least_loss) {
  const auto history = history_probabilities(graph, weights, boundaries);
  Losses loss(2);
  for (unsigned order = 2; order <= graph.order(); ++order) {
    const GraphLevel& level = graph[order];
    const LevelWeights& below = weights[order - 1];
    loss.emplace_back(level.size());
    const auto weigh = [&](std::size_t i) {
      const double backoff = below.backoff[level.context[i]];
      const double lower = below.unlisted[level.context[i]];
      const double own = backoff * lower;
      const double p = weights[order].probability[i];
      const double q = level.of_suffix(below.probability, i);
      const double new_backoff = (own + p) / (lower + q);
      const double gain = p / (q * new_backoff);
      const double shrink = backoff / new_backoff;
      const auto rise = [&](const auto& log) {
        return history[order - 1][level.context[i]] *
               ((p > 0 ? p * log(gain) : 0) + (own > 0 ? own * log(shrink) : 0));
      };
      if (std::isfinite(gain + shrink) && rise(log_or_more) < 0.99 * least_loss) return;
      const double weighted = rise([](double x) { return std::log(x); });
      loss[order][i] = std::isnan(weighted) ? std::numeric_limits<float>::max()
                                            : static_cast<float>(std::max(weighted, 0.0));
    };
    graph.by_context(order, weigh, below.backoff, below.unlisted, history[order - 1]);
  }
  return loss;
}

// Gives a suffix or a context at least the loss of each n-gram that needs it and may be kept.
void protect_needed(const Graph& graph, const Losses& loss, float least_loss) {
  for (unsigned order = graph.order(); order > 2; --order) {
    const auto raise = [&](const PagedArray<std::uint32_t>& needed) {
      return [&](std::size_t i) {
        if (loss[order][i] < least_loss) return;
        float& lower = loss[order - 1][needed[i]];
        lower = std::max(lower, loss[order][i]);
      };
    };
    graph.by_suffix(order, raise(graph[order].suffix));
    graph.by_context(order, raise(graph[order].context));
  }
}

KeptNgrams choose(const Losses& loss, float least_loss, std::uint64_t room) {
  std::uint64_t all = 0;
  for (const PagedArray<float>& level : loss) all += level.size();
  Array<float> eligible;
  for (std::size_t order = 2; all > room && order < loss.size(); ++order)
    std::ranges::copy_if(loss[order], std::back_inserter(eligible),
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
  const Boundaries boundaries = table.vocabulary().boundaries();
  const auto weights = read_weights(graph, boundaries);
  const auto least_loss = static_cast<float>(std::log1p(threshold));
  Losses loss = losses(graph, weights, boundaries, least_loss);
  protect_needed(graph, loss, least_loss);
  const KeptNgrams kept = choose(std::exchange(loss, {}), least_loss, room);
  return keep_only(table, graph, weights, kept);
}

}  // namespace hashgram
