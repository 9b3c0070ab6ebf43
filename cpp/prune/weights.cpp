#include "prune/weights.hpp"

#include <cmath>

namespace hashgram {
namespace {

LevelWeights read_level(const Graph& graph, unsigned order) {
  const auto from_log10 = [](float value) { return std::exp2(value * 3.321928095F); };
  const std::size_t contexts = order < graph.order() ? graph[order].size() : 0;
  LevelWeights level{PagedArray<float>(graph[order].size()), PagedArray<float>(contexts),
                     PagedArray<double>(contexts)};
  graph.for_each_run(order, [&](const NgramRun& run) {
    for (std::size_t i = run.begin; const Values values : graph.values(run)) {
      if (contexts > 0) level.backoff[i] = from_log10(values.log10_backoff);
      level.probability[i++] = from_log10(values.log10);
    }
  });
  return level;
}

}  // namespace

std::vector<LevelWeights> read_weights(const Graph& graph, const Boundaries& boundaries) {
  std::vector<LevelWeights> weights{{}, read_level(graph, 1)};
  if (boundaries.start != kNoWord) weights[1].probability[boundaries.start] = 0;
  UnlistedMass unlisted(weights[1].probability);
  for (unsigned order = 2; order <= graph.order(); ++order) {
    const LevelWeights& own = weights.emplace_back(read_level(graph, order));
    const LevelWeights& lower = weights[order - 1];
    const GraphLevel& level = graph[order];
    const GraphLevel& contexts = graph[order - 1];
    unlisted.start_order(contexts.size());
    const auto add = [&](std::size_t i) {
      unlisted[level.context[i]].add(own.probability[i], level.of_suffix(lower.probability, i));
    };
    graph.by_context(order, add, unlisted);
    graph.by_context(order - 1, [&](std::size_t h) {
      lower.unlisted[h] = unlisted.mass(contexts, h);
      unlisted[h].left = lower.unlisted[h] * lower.backoff[h];
    });
  }
  return weights;
}

}  // namespace hashgram
