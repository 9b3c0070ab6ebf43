#include "prune/history.hpp"

#include <algorithm>
#include <numeric>

namespace hashgram {
namespace {

// The power iteration runs this many times, plus once for each order.
constexpr unsigned kIterations = 6;

using Masses = std::vector<PagedArray<float>>;

// Finds the stationary distribution by power iteration.
class Histories {
 public:
  // The product of the lower orders' probabilities is only a starting point, because in Kneser-Ney
  // those are not frequencies, and they would mislead pruning.
  Histories(const Graph& graph, std::span<const LevelWeights> weights, const Boundaries& boundaries)
      : graph_(graph),
        weights_(weights),
        boundaries_(boundaries),
        context_backoff_(graph.order() + 1) {
    for (unsigned order = 0; order < graph.order(); ++order) {
      history_.emplace_back(order == 0 ? 1 : graph[order].size());
      predicting_.emplace_back(history_.back().size());
    }
    std::ranges::copy(weights[1].probability, history_[1].begin());
    if (boundaries.start != kNoWord)
      history_[1][boundaries.start] = boundaries.end == kNoWord ? 0 : history_[1][boundaries.end];
    for (unsigned order = 2; order <= graph.order(); ++order) {
      const GraphLevel& level = graph[order];
      const PagedArray<float>& backoff = context_backoff_[order] = PagedArray<float>(level.size());
      const auto start = [&](std::size_t i) {
        backoff[i] = weights[order - 1].backoff[level.context[i]];
        if (order < graph.order())
          history_[order][i] =
              history_[order - 1][level.context[i]] * weights[order].probability[i];
      };
      graph.by_context(order, start, weights[order - 1].backoff);
    }
  }

  Masses settle() {
    for (unsigned iteration = 0; iteration < kIterations + graph_.order(); ++iteration) {
      restart_sentences();
      find_predicting_mass();
      advance();
    }
    restart_sentences();
    return history_;
  }

 private:
  // Turns each history that ends in </s> into <s>, and scales the total to 1.
  void restart_sentences() {
    const auto [start, end] = std::pair(boundaries_.start, boundaries_.end);
    const PagedArray<float>& words = history_[1];
    if (start != kNoWord)
      words[start] = end != kNoWord && end != kUnknown ? std::exchange(words[end], 0.0F) : 0;
    const double total = std::accumulate(words.begin(), words.end(), 0.0);
    const auto scale = static_cast<float>(total > 0 ? 1 / total : 0);
    history_[0][0] = 1;
    for (std::size_t i = 0; i < words.size(); ++i) predicting_[1][i] = words[i] *= scale;
    for (unsigned order = 2; order < graph_.order(); ++order) {
      graph_.by_context(order,
                        [scale, own = history_[order].data(), copy = predicting_[order].data(),
                         lower = history_[order - 1].data(),
                         suffix = graph_[order].suffix.data()](std::size_t i) {
                          copy[i] = own[i] = std::min(own[i] * scale, lower[suffix[i]]);
                        });
    }
  }

  // Finds the probability that each context is used to predict the next word. It is used if it is
  // the longest stored suffix of the history, or if a longer context backs off to it. This uses up
  // the histories, and leaves zeros.
  void find_predicting_mass() {
    for (unsigned order = graph_.order() - 1; order > 1; --order) {
      graph_.by_suffix(
          order, [own = history_[order].data(), predicting = predicting_[order].data(),
                  backoff = weights_[order].backoff.data(), lower = predicting_[order - 1].data(),
                  suffix = graph_[order].suffix.data()](std::size_t i) {
            lower[suffix[i]] += predicting[i] * backoff[i] - std::exchange(own[i], 0.0F);
          });
    }
    std::ranges::fill(history_[1], 0);
    double passed = 0;
    for (std::size_t i = 0; i < graph_[1].size(); ++i)
      passed += predicting_[1][i] * weights_[1].backoff[i];
    predicting_[0][0] = static_cast<float>(passed);
  }

  // Advances the histories by one word. The mass that a context passes down must not be counted
  // again for the words that it lists itself.
  void advance() {
    for (unsigned order = graph_.order(); order > 1; --order) {
      const GraphLevel& level = graph_[order];
      const LevelWeights& below = weights_[order - 1];
      const float* predicting = predicting_[order - 1].data();
      const float* backoff = context_backoff_[order].data();
      const float* probability = weights_[order].probability.data();
      float* own = order < graph_.order() ? history_[order].data() : nullptr;
      float* lower = history_[order - 1].data();
      const auto pass_on = [&](std::size_t i) {
        const float mass = predicting[level.context[i]];
        float total = mass * probability[i];
        if (own != nullptr) total = own[i] = std::max(own[i] + total, 0.0F);
        lower[level.suffix[i]] += total - mass * backoff[i] * below.probability[level.suffix[i]];
      };
      graph_.by_suffix(order, pass_on, predicting);
    }
    for (std::size_t i = 0; i < graph_[1].size(); ++i)
      history_[1][i] =
          std::max(history_[1][i] + predicting_[0][0] * weights_[1].probability[i], 0.0F);
  }

  const Graph& graph_;
  std::span<const LevelWeights> weights_;
  Boundaries boundaries_;
  Masses context_backoff_;  // a copy for each n-gram, which saves a cache miss in each iteration
  Masses history_;
  Masses predicting_;
};

}  // namespace

Masses history_probabilities(const Graph& graph, std::span<const LevelWeights> weights,
                             const Boundaries& boundaries) {
  return graph.order() == 1 ? Masses() : Histories(graph, weights, boundaries).settle();
}

}  // namespace hashgram
