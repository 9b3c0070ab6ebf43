#include "prune/subset.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hashgram {
namespace {

// A difference between sums of probabilities that is below this is rounding error.
constexpr double kNoMass = 1e-11;
constexpr std::uint32_t kNoNgram = UINT32_MAX;

// The mass that each n-gram of one order gains. Only those that end in <unk> gain any. It is empty
// if none does.
using Gains = Array<double>;

Gains unigram_gains(const Graph& graph, std::span<const std::uint8_t> kept) {
  Gains gains(kept.size(), 0);
  for (std::size_t word = 0; word < kept.size(); ++word)
    gains[kUnknown] += kept[word] == 0 ? graph[1].probability[word] : 0;
  return gains;
}

// A context's new backoff weight passes down the mass of its dropped n-grams, along with the mass
// that it passed down before. So its probabilities keep their sum, and a context for which nothing
// changes keeps its weight exactly. Returns the gains of the order above.
Gains adjust_backoffs(const Graph& graph, unsigned order, std::span<const double> masses,
                      std::span<const std::uint8_t> kept, const Gains& gains,
                      std::span<Values> values) {
  struct Change {
    double own = 0;
    double lower = 0;
    std::uint32_t unknown = kNoNgram;  // the n-gram after this context whose suffix has gained
    bool drops = false;
    bool keeps = false;
  };
  Array<Change> changes(values.size(), {});
  const GraphLevel& longer = graph[order + 1];
  for_each_index(longer.size(), [&](std::size_t i) {
    Change& change = changes[longer.context[i]];
    (kept[i] != 0 ? change.keeps : change.drops) = true;
    if (kept[i] == 0) {
      change.own += longer.probability[i];
      change.lower += graph[order].probability[longer.suffix[i]];
    } else if (!gains.empty() && gains[longer.suffix[i]] > 0) {
      change.lower -= gains[longer.suffix[i]];
      change.unknown = static_cast<std::uint32_t>(i);
    }
  });
  Gains longer_gains;
  for_each_index(values.size(), [&](std::size_t h) {
    const auto [own, lower, unknown, drops, keeps] = changes[h];
    if (!drops && unknown == kNoNgram) return;
    const double passed = graph[order].backoff[h] * masses[h] + own;
    if (!keeps) {
      values[h].log10_backoff = 0;
    } else if (unknown != kNoNgram && masses[h] + lower < kNoMass) {  // no word is left to take it
      values[h].log10_backoff = 0;
      longer_gains.resize(longer.size(), 0);
      longer_gains[unknown] = passed;
    } else if (masses[h] + lower > 0) {
      values[h].log10_backoff = static_cast<float>(std::log10(passed / (masses[h] + lower)));
    }
  });
  return longer_gains;
}

}  // namespace

Array<double> next_masses(UnlistedMass& unlisted, const Graph& graph, unsigned order) {
  Array<double> masses =
      unlisted.next(graph, graph[order].probability, graph[order + 1].probability);
  for (std::size_t h = 0; h < masses.size(); ++h)
    unlisted.set_left(h, masses[h] * graph[order].backoff[h]);
  return masses;
}

Pages keep_only(const Table& table, const Graph& graph, const KeptNgrams& kept, unsigned threads) {
  std::uint64_t expected = 0;
  for (const auto& level : kept) expected += std::ranges::count(level, 1);
  UnlistedMass unlisted(graph[1].probability);
  Gains gains = unigram_gains(graph, kept[1]);
  const auto values_of = [&](unsigned order) {
    Array<Values> values(graph[order].size());
    graph.for_each_list(order, threads, [&](const NgramList& list, auto numbers) {
      for (std::size_t i = 0; i < list.size(); ++i) {
        const std::uint32_t number = numbers[i];
        values[number] = list.values[i];
        if (!kept[order].empty() && kept[order][number] == 0) {
          values[number].log10 = std::numeric_limits<float>::quiet_NaN();
        } else if (!gains.empty() && gains[number] > 0) {
          values[number].log10 = static_cast<float>(
              std::log10(std::min(graph[order].probability[number] + gains[number], 1.0)));
        }
      }
    });
    if (order < graph.order()) {
      gains = adjust_backoffs(graph, order, next_masses(unlisted, graph, order), kept[order + 1],
                              gains, values);
    }
    return values;
  };
  return with_values(table, graph, expected, values_of, threads);
}

}  // namespace hashgram
