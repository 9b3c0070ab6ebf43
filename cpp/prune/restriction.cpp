#include "prune/restriction.hpp"

#include <stdexcept>

#include "prune/subset.hpp"

namespace hashgram {

Pages restrict_table(const Table& table, std::span<const std::uint8_t> kept_words, unsigned order,
                     unsigned threads) {
  if (kept_words.size() != table.spec().words || order < 1 || order > table.order())
    throw std::invalid_argument("restricting needs a flag for each word, and one of the orders");
  const Graph graph(table, order, threads);
  KeptNgrams kept(order + 1);
  for (const std::uint8_t flag : kept_words) kept[1].push_back(flag != 0 ? 1 : 0);
  const Boundaries boundaries = table.vocabulary().boundaries();
  for (const WordId special : {kUnknown, boundaries.start, boundaries.end}) {
    if (special < kept[1].size()) kept[1][special] = 1;
  }
  for (unsigned n = 2; n <= order; ++n) {
    const GraphLevel& level = graph[n];
    kept[n].resize(level.size());
    graph.by_context(n, [&](std::size_t i) {
      kept[n][i] = kept[n - 1][level.suffix[i]] & kept[n - 1][level.context[i]];
    });
  }
  return keep_only(table, graph, read_weights(graph, boundaries), kept);
}

}  // namespace hashgram
