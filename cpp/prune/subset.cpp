#include "prune/subset.hpp"

#include <algorithm>
#include <cmath>

#include "import/importer.hpp"

namespace hashgram {
namespace {

// A difference between sums of probabilities that is below this is rounding error.
constexpr double kNoMass = 1e-11;
constexpr std::uint32_t kDropped = UINT32_MAX;

// The kept n-grams of one order. The first two fields are indexed by the old numbers.
struct Subset {
  std::span<const std::uint8_t> flags;  // as in KeptNgrams
  PagedArray<std::uint32_t> numbers;    // the new one, or kDropped
  ImportedLevel level;
  PagedArray<double> gains;  // the mass that each gains; only those that end in <unk> gain any
};

Subset number_kept(std::size_t size, std::span<const std::uint8_t> kept) {
  const PagedArray<std::uint32_t> numbers(size);
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const std::uint32_t stays = kept.empty() ? 1 : kept[i];
    numbers[i] = count | (stays - 1);
    count += stays;
  }
  poll_interrupt();
  return {
      kept, numbers, {LinkedNgrams(count), PagedArray<Values>(count)}, PagedArray<double>(count)};
}

// What the n-grams after one context have lost.
struct Change {
  double own;
  double lower;
  double* unknown;  // the gain of the n-gram after this context whose suffix has gained, if any
  bool drops;
  bool keeps;
};

// A context's new backoff weight passes down the mass of its dropped n-grams, along with the mass
// that it passed down before. So its probabilities keep their sum, and a context for which nothing
// changes keeps its weight exactly. This also sets the gains of the `longer` n-grams.
void adjust_backoffs(const Graph& graph, std::span<const LevelWeights> weights, unsigned order,
                     const Subset& contexts, const Subset& longer) {
  const PagedArray<Change> changes(contexts.gains.size());
  const GraphLevel& level = graph[order + 1];
  const auto add = [&](std::size_t i) {
    Change& change = changes[contexts.numbers[level.context[i]]];
    if (longer.numbers[i] == kDropped) {
      change.drops = true;
      change.own += weights[order + 1].probability[i];
      change.lower += weights[order].probability[level.suffix[i]];
      return;
    }
    change.keeps = true;
    if (const double gain = contexts.gains[contexts.numbers[level.suffix[i]]]; gain > 0) {
      change.lower -= gain;
      change.unknown = &longer.gains[longer.numbers[i]];
    }
  };
  graph.for_each_run(order + 1, [&](const NgramRun& run) {
    Array<std::uint32_t> after_kept(run.size());
    std::size_t count = 0;
    for (std::uint32_t i = run.begin; i < run.end; ++i) {
      after_kept[count] = i;
      count += contexts.flags.empty() ? 1 : contexts.flags[level.context[i]];
    }
    const auto change_of = [&](std::size_t k) {
      return &changes[contexts.numbers[level.context[after_kept[k]]]];
    };
    pipeline(count, change_of, [&](std::size_t k) { add(after_kept[k]); });
  });
  graph.by_context(order, [&](std::size_t h) {
    if (contexts.numbers[h] == kDropped) return;
    const auto [own, lower, unknown, drops, keeps] = changes[contexts.numbers[h]];
    float& backoff = contexts.level.values[contexts.numbers[h]].log10_backoff;
    if (drops || unknown != nullptr) {
      const double mass = weights[order].unlisted[h];
      const double passed = weights[order].backoff[h] * mass + own;
      if (!keeps) {
        backoff = 0;
      } else if (unknown != nullptr && mass + lower < kNoMass) {  // no word is left to take it
        backoff = 0;
        *unknown = passed;
      } else if (mass + lower > 0) {
        backoff = static_cast<float>(std::log10(passed / (mass + lower)));
      }
    }
    backoff = marked_backoff(backoff, keeps);
  });
}

void copy_kept(const Graph& graph, std::span<const LevelWeights> weights, unsigned order,
               std::span<const Subset> subsets) {
  const Subset& subset = subsets[order];
  const ImportedLevel& kept = subset.level;
  graph.for_each_run(order, [&](const NgramRun& run) {
    const Array<Values> values = graph.values(run);
    for (std::size_t i = run.begin; i < run.end; ++i) {
      const std::uint32_t number = subset.numbers[i];
      if (number == kDropped) continue;
      Values& own = kept.values[number] = values[i - run.begin];
      if (subset.gains[number] > 0) {
        own.log10 = static_cast<float>(
            std::log10(std::min(weights[order].probability[i] + subset.gains[number], 1.0)));
      }
      if (order == graph.order()) own.log10_backoff = kNoContext;
      if (order == 1) continue;
      kept.ngrams.word[number] = subsets[1].numbers[graph[order].word[i]];
      kept.ngrams.suffix[number] = subsets[order - 1].numbers[graph[order].suffix[i]];
    }
  });
}

}  // namespace

Pages keep_only(const Table& table, const Graph& graph, std::span<const LevelWeights> weights,
                const KeptNgrams& kept) {
  std::vector<Subset> subsets(graph.order() + 1);
  parallel_for(graph.order(), graph.threads(), [&](std::size_t task) {
    const unsigned order = graph.order() - task;
    subsets[order] = number_kept(graph[order].size(), kept[order]);
  });
  WordList words;
  for (WordId word = 0; word < graph[1].size(); ++word) {
    if (subsets[1].numbers[word] != kDropped)
      words.add(table.vocabulary().spelling(word));
    else
      subsets[1].gains[kUnknown] += weights[1].probability[word];
  }
  std::uint64_t expected = 0;
  std::vector<ImportedLevel> levels(1);
  for (unsigned order = 1; order <= graph.order(); ++order) {
    copy_kept(graph, weights, order, subsets);
    if (order < graph.order())
      adjust_backoffs(graph, weights, order, subsets[order], subsets[order + 1]);
    levels.push_back(subsets[order].level);
    expected += kept[order].empty() ? 0 : levels.back().values.size();
  }
  subsets.clear();
  return import_linked({.order = graph.order(),
                        .expected_ngrams = expected,
                        .closes_sentences = table.spec().closes_sentences},
                       std::move(words), std::move(levels), graph.threads());
}

}  // namespace hashgram
