#include "prune/graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "train/importer.hpp"

namespace hashgram {
namespace {

constexpr unsigned kIterations = 6;

float from_log10(float value) { return std::exp2(value * 3.321928095F); }

using Masses = std::vector<Array<float>>;

// The mass that predicts from each context: that of histories whose longest stored suffix it is,
// and what longer contexts pass down to it.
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

// One more word. What a context passes down must not count again for words that it stores itself.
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

// A history that ends in </s> becomes <s>, and the total is scaled to 1.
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

Graph::Graph(const Table& table, unsigned threads)
    : table_(&table), first_index_(table.buckets().size(), 0), levels_(table.order()) {
  std::vector<std::uint64_t> counts(table.order() + 1);
  counts[1] = table.header().words;
  for (const Segment& segment : table.segments().subspan(1)) {
    const unsigned lanes = table.header().lanes(segment.order);
    for (std::uint64_t at = segment.first_bucket; at < segment.first_bucket + segment.buckets;
         ++at) {
      first_index_[at] = static_cast<std::uint32_t>(counts[segment.order]);
      counts[segment.order] +=
          lanes - std::count(&table.buckets()[at].cells[0], &table.buckets()[at].cells[lanes], 0);
    }
  }
  if (std::ranges::max(counts) > UINT32_MAX)
    throw std::length_error("this takes at most 2^32 n-grams of one order");

  for (unsigned order = 1; order <= table.order(); ++order) {
    const std::size_t size = counts[order];
    GraphLevel& level = levels_[order - 1];
    level.suffix = level.context = Array<std::uint32_t>(size, 0);
    level.probability = level.backoff = Array<float>(size, 0);
    const std::vector<Slice> slices = slices_of(table, order);
    parallel_for(slices.size(), threads, [&](std::size_t task) {
      NgramList list;
      list_ngrams(table, slices[task], list);
      Array<Table::Place> suffixes(list.size());
      Array<Table::Place> contexts(list.size());
      if (order > 1 && list.size() > 0) {
        table.find_all(list.words.data() + 1, order - 1, order, suffixes);
        table.find_all(list.words.data(), order - 1, order, contexts);
      }
      for (std::size_t i = 0; i < list.size(); ++i) {
        const auto checked = [&](Table::Place place, unsigned n) {
          require_sound(place.node != kNoNode && index(place) < counts[n]);
          return index(place);
        };
        const std::uint32_t at = checked({slices[task].segment, list.nodes[i]}, order);
        level.probability[at] = from_log10(list.values[i].log10);
        level.backoff[at] = from_log10(list.values[i].log10_backoff);
        if (order == 1) continue;
        level.suffix[at] = checked(suffixes[i], order - 1);
        level.context[at] = checked(contexts[i], order - 1);
      }
    });
  }
  if (const WordId start = table.vocabulary().boundaries().start; start != kNoWord)
    levels_[0].probability[start] = 0;
}

void Graph::for_each_list(
    unsigned order, unsigned threads,
    const std::function<void(const NgramList&, std::span<const std::uint32_t>)>& visit) const {
  const std::vector<Slice> slices = slices_of(*table_, order);
  parallel_for(slices.size(), threads, [&](std::size_t task) {
    NgramList list;
    list_ngrams(*table_, slices[task], list);
    Array<std::uint32_t> indices(list.size());
    for (std::size_t i = 0; i < list.size(); ++i)
      indices[i] = index({slices[task].segment, list.nodes[i]});
    visit(list, indices);
  });
}

std::uint32_t Graph::index(Table::Place place) const {
  if (place.segment == 0) return place.node;
  return first_index_[table_->segments()[place.segment].first_bucket + (place.node >> kLaneBits)] +
         lane_of(place.node);
}

Pages with_values(const Table& table, const Graph& graph, std::uint64_t expected_ngrams,
                  const std::function<Array<Values>(unsigned)>& values, unsigned threads) {
  Importer importer(table.order(), words_of(table.vocabulary()), values(1), expected_ngrams,
                    table.header().closes_sentences != 0);
  for (unsigned order = 2; order <= graph.order(); ++order) {
    const Array<Values> level = values(order);
    const auto groups = slice_groups(table, order, 4 * Importer::kFeedSize);
    parallel_for(groups.size(), threads, [&](std::size_t group) {
      Importer::Feed feed(importer, std::uint64_t{order} << 32 | group, order);
      NgramList list;
      for (const Slice slice : groups[group]) {
        list_ngrams(table, slice, list);
        for (std::size_t i = 0; i < list.size(); ++i) {
          const Values given = level[graph.index({slice.segment, list.nodes[i]})];
          if (!std::isnan(given.log10)) feed.add(list[i], given);
        }
      }
      feed.close();
    });
  }
  return importer.finish(threads).image;
}

// The stationary distribution, by power iteration. Multiplying out the lower orders' probabilities
// is only the start: Kneser-Ney's are not frequencies, and would mislead pruning.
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
