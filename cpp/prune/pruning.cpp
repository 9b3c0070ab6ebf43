#include "prune/pruning.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "prune/graph.hpp"
#include "prune/history.hpp"

namespace hashgram {
namespace {

using Flags = std::vector<Array<std::uint8_t>>;  // by order, from 2

// Returns the unlisted mass of each context of this order, in the model before pruning.
Array<double> next_masses(UnlistedMass& unlisted, const Graph& graph, unsigned order) {
  Array<double> masses =
      unlisted.next(graph, graph[order].probability, graph[order + 1].probability);
  for (std::size_t h = 0; h < masses.size(); ++h)
    unlisted.set_left(h, masses[h] * graph[order].backoff[h]);
  return masses;
}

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

Flags choose(const std::vector<Array<float>>& loss, float least_loss, std::uint64_t room) {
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
  Flags kept(loss.size());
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

// A context's new backoff weight passes down the mass of its dropped n-grams, along with the mass
// that it passed down before. So its probabilities keep their sum, and a context that loses nothing
// keeps its weight exactly.
void adjust_backoffs(const Graph& graph, unsigned order, std::span<const double> masses,
                     std::span<const std::uint8_t> kept, std::span<Values> values) {
  struct Change {
    double own;
    double lower;
    bool drops;
    bool keeps;
  };
  Array<Change> changes(values.size(), {});
  const GraphLevel& longer = graph[order + 1];
  for_each_index(longer.size(), [&](std::size_t i) {
    Change& change = changes[longer.context[i]];
    (kept[i] != 0 ? change.keeps : change.drops) = true;
    if (kept[i] != 0) return;
    change.own += longer.probability[i];
    change.lower += graph[order].probability[longer.suffix[i]];
  });
  for_each_index(values.size(), [&](std::size_t h) {
    const auto [own, lower, drops, keeps] = changes[h];
    if (drops && !keeps) {
      values[h].log10_backoff = 0;
    } else if (drops && masses[h] + lower > 0) {
      values[h].log10_backoff = static_cast<float>(
          std::log10((graph[order].backoff[h] * masses[h] + own) / (masses[h] + lower)));
    }
  });
}

Pages keep_only(const Table& table, const Graph& graph, const Flags& kept, unsigned threads) {
  std::uint64_t expected = 0;
  for (const auto& level : kept) expected += std::ranges::count(level, 1);
  UnlistedMass unlisted(graph[1].probability);
  const auto values_of = [&](unsigned order) {
    Array<Values> values(graph[order].size());
    graph.for_each_list(order, threads, [&](const NgramList& list, auto indices) {
      for (std::size_t i = 0; i < list.size(); ++i) {
        values[indices[i]] = list.values[i];
        if (order > 1 && kept[order][indices[i]] == 0)
          values[indices[i]].log10 = std::numeric_limits<float>::quiet_NaN();
      }
    });
    if (order < graph.order())
      adjust_backoffs(graph, order, next_masses(unlisted, graph, order), kept[order + 1], values);
    return values;
  };
  return with_values(table, graph, expected, values_of, threads);
}

}  // namespace

Pages prune_by_entropy(const Table& table, double threshold, std::uint64_t max_ngrams,
                       unsigned threads) {
  const Graph graph(table, threads);
  const std::uint64_t room = max_ngrams - std::min<std::uint64_t>(max_ngrams, table.spec().words);
  const Flags kept = choose(losses(graph, table.vocabulary().boundaries(), threads),
                            static_cast<float>(std::log1p(threshold)), room);
  return keep_only(table, graph, kept, threads);
}

}  // namespace hashgram
