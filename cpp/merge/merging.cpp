// A merged context's backoff weight is the mass that the mixture gives to the words that are not
// listed after it, divided by the mass that the next lower order gives to them. Both are weighted
// sums over the parts, so a model that is merged with itself keeps its weights.
#include "merge/merging.hpp"

#include <cmath>
#include <memory>
#include <optional>

#include "import/importer.hpp"
#include "merge/uniting.hpp"
#include "prune/graph.hpp"
#include "table/finder.hpp"

namespace hashgram {
namespace {

constexpr double kRounding = 1e-6;
// Below this, 1 minus a sum of stored probabilities is mostly rounding error.
constexpr double kLeastReliableRemainder = 1e-4;

bool has_unknown_in_bigrams(const Table& table) {
  if (table.order() == 1) return false;
  bool found = !is_no_context(table.unigrams()[kUnknown].log10_backoff);
  for (WordId word = 0; word < table.spec().words && !found; ++word)
    found = table.find(std::array{word, kUnknown}).has_value();
  return found;
}

// The weighted sums over all parts, for one context.
struct Mixed {
  double left = 0;
  double unlisted = 0;
  double backoff = 0;
};

// Scores the n-grams of all parts under one of them, one order at a time.
class PartView {
 public:
  PartView(const MixturePart& part, const Graph& graph, WordId start)
      : part_(&part),
        table_(&part.model->table()),
        finder_(*table_),
        graph_(&graph),
        own_ids_(graph[1].size(), kUnknown),
        lists_more_words_(part.unknown_share < 1 && has_unknown_in_bigrams(*table_)) {
    for (WordId id = 0; id < part.union_ids.size(); ++id) own_ids_[part.union_ids[id]] = id;
    own_ = Level(graph[1].size(), table_->order() > 1);
    for (WordId word = 0; word < own_ids_.size(); ++word) {
      const Values values = table_->unigrams()[own_ids_[word]];
      own_.log10[word] = values.log10;
      own_.probability[word] =
          word == start ? 0 : probability(values.log10, own_ids_[word] == kUnknown);
      own_.is_unknown[word] = own_ids_[word] == kUnknown;
      if (table_->order() == 1) continue;
      own_.backoff[word] = values.log10_backoff;
      own_.place[word] = Place::of_word(own_ids_[word]);
    }
    unlisted_ = std::make_unique<UnlistedMass>(own_.probability);
  }

  [[nodiscard]] double weighted_unigram(WordId word) const {
    return part_->weight * own_.probability[word];
  }

  // Call it for each order in turn, from 2. Then mix each run, and then each context.
  void start_order(unsigned order) {
    order_ = order;
    lower_ = std::exchange(own_, {});
    unlisted_->start_order(lower_.log10.size());
    if (order < graph_->order()) own_ = Level((*graph_)[order].size(), order < table_->order());
  }

  // Adds this part's share to the probability of each n-gram of a run.
  void mix_run(const NgramRun& run, std::span<double> mixed) const {
    const GraphLevel& level = (*graph_)[order_];
    const Array<float> log10 = score_run(run);
    const auto mix = [&](std::size_t i) {
      const std::size_t k = i - run.begin;
      // Most n-grams that a part lacks have their suffix's probability, which saves a power.
      const double lower = level.of_suffix(lower_.probability, i);
      const bool is_unknown = level.of_suffix(lower_.is_unknown, i);
      const double own = log10[k] == lower_.log10[level.suffix[i]] && lower > 0
                             ? lower
                             : probability(log10[k], is_unknown);
      mixed[k] += part_->weight * own;
      (*unlisted_)[level.context[i]].add(own, lower);
      if (order_ == graph_->order()) return;
      own_.log10[i] = log10[k];
      own_.probability[i] = own;
      own_.is_unknown[i] = is_unknown;
    };
    level.for_each(run, mix, *unlisted_);
  }

  // Takes an n-gram one order down. Returns whether any word is listed after it.
  bool mix_context(std::size_t h, Mixed& mixed) const {
    const double mass = unlisted_->mass((*graph_)[order_ - 1], h);
    const float log10 = order_ <= table_->order() ? lower_.backoff[h] : 0;
    const double backoff = log10 == 0 ? 1 : std::pow(10.0, log10);
    UnlistedMass::Context& context = (*unlisted_)[h];
    const double remainder = 1 - context.listed;
    context.left =
        lists_more_words_ && remainder > kLeastReliableRemainder ? remainder : backoff * mass;
    mixed.left += part_->weight * context.left;
    mixed.unlisted += part_->weight * mass;
    mixed.backoff += part_->weight * backoff;
    return context.words > 0;
  }

 private:
  // What the part says of each n-gram of one order.
  struct Level {
    Level() = default;
    Level(std::size_t size, bool has_longer)
        : log10(size),
          probability(size),
          is_unknown(size),
          backoff(has_longer ? size : 0),
          place(backoff.size()) {}

    PagedArray<float> log10;
    PagedArray<double> probability;
    PagedArray<bool> is_unknown;  // its last word
    PagedArray<float> backoff;    // as a log10
    PagedArray<Place> place;
  };

  // Gives the log10 of each n-gram of a run, and notes the backoffs and places of those below the
  // part's highest order.
  [[nodiscard]] Array<float> score_run(const NgramRun& run) const {
    const GraphLevel& level = (*graph_)[order_];
    Array<float> log10(run.size());
    for (std::size_t k = 0; k < run.size(); ++k)
      log10[k] = lower_.log10[level.suffix[run.begin + k]];
    if (order_ > table_->order()) return log10;

    Array<Place> places = level.suffix_places(run, lower_.place);
    Array<WordId> words(run.size());
    for (std::size_t k = 0; k < run.size(); ++k) words[k] = own_ids_[level.word[run.begin + k]];
    const Array<Values> stored = finder_.extend_all(order_, places, words.data());
    for (std::size_t k = 0, i = run.begin; k < run.size(); ++k, ++i) {
      log10[k] =
          places[k].is_found() ? stored[k].log10 : log10[k] + lower_.backoff[level.context[i]];
      if (order_ == table_->order()) continue;
      own_.backoff[i] = stored[k].log10_backoff;
      own_.place[i] = places[k];
    }
    return log10;
  }

  [[nodiscard]] double probability(float log10, bool is_unknown) const {
    return std::pow(10.0, log10) * (is_unknown ? part_->unknown_share : 1);
  }

  const MixturePart* part_;
  const Table* table_;
  NgramFinder finder_;
  const Graph* graph_;
  Array<WordId> own_ids_;
  // An n-gram with <unk> also stands for n-grams with the words that this model lacks. Those are
  // not in the united table, so the mass that a context leaves can then only be found by
  // subtraction.
  bool lists_more_words_;
  unsigned order_ = 1;
  Level lower_;
  Level own_;
  std::unique_ptr<UnlistedMass> unlisted_;
};

float rounded_log10(double value) {
  return std::fabs(value - 1) < kRounding ? 0 : static_cast<float>(std::log10(value));
}

// The result is indexed by order, from 1.
std::vector<ImportedLevel> mix_levels(std::span<const MixturePart> parts, const Graph& graph,
                                      WordId start) {
  std::vector<PartView> views;
  for (const MixturePart& part : parts) views.emplace_back(part, graph, start);
  std::vector<ImportedLevel> levels{{}, {{}, PagedArray<Values>(graph[1].size())}};
  for (WordId word = 0; word < graph[1].size(); ++word) {
    double mixed = 0;
    for (const PartView& view : views) mixed += view.weighted_unigram(word);
    levels[1].values[word] = {word == start ? -99 : rounded_log10(mixed), kNoContext};
  }
  for (unsigned order = 2; order <= graph.order(); ++order) {
    for (PartView& view : views) view.start_order(order);
    levels.push_back({graph[order], PagedArray<Values>(graph[order].size())});
    graph.for_each_run(order, [&](const NgramRun& run) {
      Array<double> mixed(run.size(), 0);
      for (const PartView& view : views) view.mix_run(run, mixed);
      for (std::size_t k = 0; k < run.size(); ++k)
        levels[order].values[run.begin + k].log10 = rounded_log10(mixed[k]);
    });
    graph.by_context(order - 1, [&](std::size_t h) {
      Mixed mixed;
      bool is_context = false;
      for (const PartView& view : views) is_context = view.mix_context(h, mixed);
      const double backoff = mixed.unlisted > 0 ? mixed.left / mixed.unlisted : mixed.backoff;
      levels[order - 1].values[h].log10_backoff =
          marked_backoff(rounded_log10(backoff), is_context);
    });
  }
  return levels;
}

}  // namespace

Pages merge_mixture(std::span<const MixturePart> parts, const WordList& words, unsigned threads) {
  Pages image = unite(parts, words, threads);
  const Table united(image.bytes());
  const auto counts = united.ngram_counts();
  const ImportOptions options{.order = united.order(),
                              .expected_ngrams = std::reduce(counts.begin(), counts.end()),
                              .closes_sentences = united.spec().closes_sentences};
  const WordId start = united.vocabulary().boundaries().start;
  std::optional<Graph> graph(std::in_place, united, united.order(), threads);
  image = {};
  auto levels = mix_levels(parts, *graph, start);
  graph.reset();
  return import_linked(options, words, std::move(levels), threads);
}

}  // namespace hashgram
