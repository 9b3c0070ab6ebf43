#include "reshape/pruning.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "build/importer.hpp"
#include "platform/parallel.hpp"
#include "reshape/graph.hpp"

namespace hashgram {
namespace {

constexpr double kLeast = 1e-9;  // left over by rounding, where followers take all

using Flags = std::vector<Array<std::uint8_t>>;  // by order; an empty array keeps all

// For each order from 2, the rise in entropy, in nats, if each n-gram alone were dropped.
std::vector<Array<float>> losses(const Graph& graph, const Boundaries& boundaries,
                                 unsigned threads) {
  const auto history = history_probabilities(graph, boundaries);
  std::vector<Array<float>> loss(graph.order() + 1);
  for (unsigned order = 2; order <= graph.order(); ++order) {
    const GraphLevel& level = graph[order];
    const Array<Leftover> left = leftovers(graph, order - 1, {});
    loss[order].resize(level.size());
    parallel_runs(
        level.size(), 1 << 16, threads, [&](std::size_t first, std::size_t end, unsigned) {
          for (std::size_t i = first; i < end; ++i) {
            const double own = std::max(left[level.context[i]].own, kLeast);
            const double lower = std::max(left[level.context[i]].lower, kLeast);
            const double p = level.probability[i];
            const double q = graph[order - 1].probability[level.suffix[i]];
            const double new_backoff = (own + p) / (lower + q);
            const double change = (p > 0 ? p * std::log(p / (q * new_backoff)) : 0) +
                                  own * std::log(own / lower / new_backoff);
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
  // Ties go to lower orders first, so that no n-gram stays without those it needs.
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

Array<float> new_backoffs(const Graph& graph, unsigned order, const Flags& kept) {
  Array<float> backoffs(graph[order].size(), 0);
  if (order == graph.order()) return backoffs;
  const Array<Leftover> left = leftovers(graph, order, kept[order + 1]);
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (left[i].own != left[i].lower && left[i].lower > 100 * kLeast)
      backoffs[i] = static_cast<float>(std::log10(std::max(left[i].own, kLeast) / left[i].lower));
  }
  return backoffs;
}

Pages rebuild(const Table& table, const Graph& graph, const Flags& kept, unsigned threads) {
  std::uint64_t expected = 0;
  for (unsigned order = 2; order <= graph.order(); ++order)
    expected += graph[order].size() - std::ranges::count(kept[order], 0);
  Array<float> backoffs = new_backoffs(graph, 1, kept);
  Array<Values> unigrams(backoffs.size());
  for (std::size_t word = 0; word < unigrams.size(); ++word)
    unigrams[word] = {table.unigrams()[word].log10, backoffs[word]};
  Importer importer(table.order(), words_of(table.vocabulary()), std::move(unigrams), expected,
                    table.header().closes_sentences != 0);

  for (unsigned order = 2; order <= graph.order(); ++order) {
    backoffs = new_backoffs(graph, order, kept);
    const auto groups = slice_groups(table, order, 4 * Importer::kFeedSize);
    parallel_for(groups.size(), threads, [&](std::size_t group) {
      Importer::Feed feed(importer, std::uint64_t{order} << 32 | group, order);
      NgramList list;
      for (const Slice slice : groups[group]) {
        list_ngrams(table, slice, list);
        for (std::size_t i = 0; i < list.size(); ++i) {
          const std::uint32_t at = graph.index({slice.segment, list.nodes[i]});
          if (kept[order].empty() || kept[order][at] != 0)
            feed.add(list[i], {list.values[i].log10, backoffs[at]});
        }
      }
      feed.close();
    });
  }
  return importer.finish(threads).image;
}

}  // namespace

Pages prune_by_entropy(const Table& table, double threshold, std::uint64_t max_ngrams,
                       unsigned threads) {
  const Graph graph(table, threads);
  const std::uint64_t room = max_ngrams - std::min<std::uint64_t>(max_ngrams, table.header().words);
  const Flags kept = choose(losses(graph, table.vocabulary().boundaries(), threads),
                            static_cast<float>(std::log1p(threshold)), room);
  return rebuild(table, graph, kept, threads);
}

Pages renormalise(const Table& table, unsigned threads) {
  return rebuild(table, Graph(table, threads), Flags(table.order() + 1), threads);
}

}  // namespace hashgram
