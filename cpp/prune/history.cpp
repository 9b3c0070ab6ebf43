#include "prune/history.hpp"

#include <algorithm>
#include <numeric>

namespace hashgram {
namespace {

// The power iteration runs this many times, plus once for each order.
constexpr unsigned kIterations = 6;

using Masses = std::vector<Array<float>>;

// Finds the probability that each context is used to predict the next word. It is used if it is the
// longest stored suffix of the history, or if a longer context backs off to it.
void find_predicting_mass(const Graph& graph, const Masses& history, Masses& predicting) {
  predicting = history;
  for (unsigned order = graph.order() - 1; order >= 1; --order) {
    const GraphLevel& level = graph[order];
    for_each_index(level.size(), [&](std::size_t i) {
      if (order > 1)
        predicting[order - 1][level.suffix[i]] +=
            predicting[order][i] * level.backoff[i] - history[order][i];
    });
  }
  double passed = 0;
  for (std::size_t i = 0; i < graph[1].size(); ++i)
    passed += predicting[1][i] * graph[1].backoff[i];
  predicting[0][0] = static_cast<float>(passed);
}

// Advances the histories by one word. The mass that a context passes down must not be counted again
// for the words that it lists itself.
void advance(const Graph& graph, const Masses& predicting, Masses& history) {
  for (Array<float>& level : history) std::ranges::fill(level, 0);
  for (unsigned order = graph.order(); order >= 1; --order) {
    const GraphLevel& level = graph[order];
    for_each_index(level.size(), [&](std::size_t i) {
      const float mass = predicting[order - 1][level.context[i]];
      float total = mass * level.probability[i];
      if (order < graph.order())
        total = history[order][i] = std::max(history[order][i] + total, 0.0F);
      if (order == 1) return;
      const GraphLevel& below = graph[order - 1];
      history[order - 1][level.suffix[i]] +=
          total - mass * below.backoff[level.context[i]] * below.probability[level.suffix[i]];
    });
  }
}

// Turns each history that ends in </s> into <s>, and scales the total to 1.
void restart_sentences(const Graph& graph, const Boundaries& boundaries, Masses& history) {
  const bool restarts =
      boundaries.start != kNoWord && boundaries.end != kNoWord && boundaries.end != kUnknown;
  if (boundaries.start != kNoWord)
    history[1][boundaries.start] = restarts ? std::exchange(history[1][boundaries.end], 0.0F) : 0;
  const double total = std::accumulate(history[1].begin(), history[1].end(), 0.0);
  const auto scale = static_cast<float>(total > 0 ? 1 / total : 0);
  for (float& mass : history[1]) mass *= scale;
  for (unsigned order = 2; order < graph.order(); ++order) {
    for_each_index(graph[order].size(), [&](std::size_t i) {
      history[order][i] =
          std::min(history[order][i] * scale, history[order - 1][graph[order].suffix[i]]);
    });
  }
  history[0][0] = 1;
}

}  // namespace

// This finds the stationary distribution by power iteration. The product of the lower orders'
// probabilities is only a starting point, because in Kneser-Ney those are not frequencies, and they
// would mislead pruning.
Masses history_probabilities(const Graph& graph, const Boundaries& boundaries) {
  Masses history{Array<float>{1}};
  if (graph.order() == 1) return history;
  history.push_back(graph[1].probability);
  if (boundaries.start != kNoWord)
    history[1][boundaries.start] = boundaries.end == kNoWord ? 0 : history[1][boundaries.end];
  for (unsigned order = 2; order < graph.order(); ++order) {
    const GraphLevel& level = graph[order];
    history.emplace_back(level.size());
    for_each_index(level.size(), [&](std::size_t i) {
      history[order][i] = history[order - 1][level.context[i]] * level.probability[i];
    });
  }
  Masses predicting;
  for (unsigned iteration = 0; iteration < kIterations + graph.order(); ++iteration) {
    restart_sentences(graph, boundaries, history);
    find_predicting_mass(graph, history, predicting);
    advance(graph, predicting, history);
  }
  restart_sentences(graph, boundaries, history);
  return history;
}

}  // namespace hashgram
