// A merged context's backoff weight is the mass that the mixture gives to the words that are not
// listed after it, divided by the mass that the next lower order gives to them. Both are weighted
// sums over the parts, so a model that is merged with itself keeps its weights.
#include "merge/merging.hpp"

#include <cmath>
#include <stdexcept>

#include "import/importer.hpp"
#include "prune/graph.hpp"
#include "query/batch.hpp"

namespace hashgram {
namespace {

constexpr double kRounding = 1e-6;
// Below this, 1 minus a sum of stored probabilities is mostly rounding error.
constexpr double kLeastReliableRemainder = 1e-4;

// Makes a table of the n-grams of all parts, with dummy values.
Pages unite(std::span<const MixturePart> parts, const WordList& words, unsigned threads) {
  struct Task {
    const MixturePart* part;
    unsigned order;
    std::vector<Slice> slices;
  };
  std::vector<Task> tasks;
  std::uint64_t expected = 0;
  unsigned top = 1;
  for (const MixturePart& part : parts) {
    const Table& table = part.model->table();
    if (part.union_ids.size() != table.spec().words ||
        std::ranges::max(part.union_ids) >= words.size())
      throw std::invalid_argument("each word of a model needs an id in the mixture");
    top = std::max(top, table.order());
    for (unsigned order = 2; order <= table.order(); ++order) {
      expected += table.ngram_counts()[order - 1];
      for (auto& slices : slice_groups(table, order, Importer::kFeedSize))
        tasks.push_back({&part, order, std::move(slices)});
    }
  }
  // The importer plans its work from the unigrams, so they should be about right.
  Array<Values> unigrams(words.size(), {-99, 0});
  for (const MixturePart& part : parts) {
    for (WordId id = 0; id < part.union_ids.size(); ++id) {
      float& log10 = unigrams[part.union_ids[id]].log10;
      log10 = std::max(log10, part.model->table().unigrams()[id].log10);
    }
  }
  Importer importer({.order = top,
                     .expected_ngrams = expected,
                     .closes_sentences = parts[0].model->table().spec().closes_sentences},
                    words, std::move(unigrams));
  parallel_for(tasks.size(), threads, [&](std::size_t index) {
    const auto& [part, order, slices] = tasks[index];
    Importer::Feed feed(importer, {0, index}, order);
    NgramList list;
    for (const Slice slice : slices) {
      list_ngrams(part->model->table(), slice, list);
      for (WordId& word : list.words) word = part->union_ids[word];
      for (std::size_t i = 0; i < list.size(); ++i) feed.add(list[i], {0, 0});
    }
    feed.close();
  });
  return importer.finish(threads).image;
}

bool has_unknown_in_bigrams(const Table& table) {
  if (table.order() == 1) return false;
  bool found = !is_no_context(table.unigrams()[kUnknown].log10_backoff);
  for (WordId word = 0; word < table.spec().words && !found; ++word)
    found = table.find(std::array{word, kUnknown}).has_value();
  return found;
}

// The sums over all parts, for the n-grams of one order.
struct Mixed {
  explicit Mixed(std::size_t size)
      : probability(size, 0), left(size, 0), unlisted(size, 0), backoff(size, 0) {}
  Array<double> probability;
  Array<double> left;
  Array<double> unlisted;
  Array<double> backoff;
};

// Scores the n-grams of all parts under one of them, one order at a time.
class PartView {
 public:
  PartView(const MixturePart& part, const Table& united, const Graph& graph, unsigned threads)
      : part_(&part), graph_(&graph), threads_(threads), own_ids_(united.spec().words, kUnknown) {
    for (WordId id = 0; id < part.union_ids.size(); ++id) own_ids_[part.union_ids[id]] = id;
    const WordId start = united.vocabulary().boundaries().start;
    const auto sharing = std::ranges::count(own_ids_, kUnknown) -
                         (start != kNoWord && own_ids_[start] == kUnknown ? 1 : 0);
    unknown_share_ = 1 / static_cast<double>(sharing);
    lists_more_words_ = sharing > 1 && has_unknown_in_bigrams(part.model->table());
    read(1, probability_, backoff_);
    if (start != kNoWord) probability_[start] = 0;
    unlisted_ = std::make_unique<UnlistedMass>(probability_);
  }

  // Call it for each order in turn.
  void add_to(unsigned order, Mixed& mixed) {
    const double weight = part_->weight;
    for (std::size_t i = 0; i < probability_.size(); ++i)
      mixed.probability[i] += weight * probability_[i];
    if (order == graph_->order()) return;

    Array<double> longer;
    Array<double> longer_backoff;
    read(order + 1, longer, longer_backoff);
    const Array<double> masses = unlisted_->next(*graph_, probability_, longer);
    for_each_index(masses.size(), [&](std::size_t h) {
      const double remainder = 1 - unlisted_->listed(h);
      const double left = lists_more_words_ && remainder > kLeastReliableRemainder
                              ? remainder
                              : backoff_[h] * masses[h];
      unlisted_->set_left(h, left);
      mixed.left[h] += weight * left;
      mixed.unlisted[h] += weight * masses[h];
      mixed.backoff[h] += weight * backoff_[h];
    });
    probability_ = std::move(longer);
    backoff_ = std::move(longer_backoff);
  }

 private:
  void read(unsigned order, Array<double>& probability, Array<double>& backoff) const {
    const Table& table = part_->model->table();
    probability.resize((*graph_)[order].size());
    backoff.assign(probability.size(), 1);
    graph_->for_each_list(order, threads_, [&](const NgramList& list, auto indices) {
      Array<WordId> ngrams = list.words;
      for (WordId& word : ngrams) word = own_ids_[word];
      const Array<float> log10 = score_ngrams(*part_->model, ngrams, order);
      for (std::size_t i = 0; i < list.size(); ++i) {
        const bool unknown = ngrams[i * order + order - 1] == kUnknown;
        probability[indices[i]] = std::pow(10.0, log10[i]) * (unknown ? unknown_share_ : 1);
      }
      if (order >= table.order()) return;
      const auto found = table.find_all(ngrams, order);
      for (std::size_t i = 0; i < list.size(); ++i) {
        if (const auto& values = found[i])
          backoff[indices[i]] = std::pow(10.0, values->log10_backoff);
      }
    });
  }

  const MixturePart* part_;
  const Graph* graph_;
  unsigned threads_;
  Array<WordId> own_ids_;
  double unknown_share_;
  // An n-gram with <unk> also stands for n-grams with the words that this model lacks. Those are
  // not in the united table, so the mass that a context leaves can then only be found by
  // subtraction.
  bool lists_more_words_;
  Array<double> probability_;
  Array<double> backoff_;
  std::unique_ptr<UnlistedMass> unlisted_;
};

float rounded_log10(double value) {
  return std::fabs(value - 1) < kRounding ? 0 : static_cast<float>(std::log10(value));
}

}  // namespace

Pages merge_mixture(std::span<const MixturePart> parts, const WordList& words, unsigned threads) {
  const Pages image = unite(parts, words, threads);
  const Table united(image.bytes());
  const Graph graph(united, united.order(), threads);
  std::vector<PartView> views;
  for (const MixturePart& part : parts) views.emplace_back(part, united, graph, threads);

  const auto values_of = [&](unsigned order) {
    Mixed mixed(graph[order].size());
    for (PartView& view : views) view.add_to(order, mixed);
    Array<Values> values(graph[order].size());
    for_each_index(values.size(), [&](std::size_t i) {
      const double backoff =
          mixed.unlisted[i] > 0 ? mixed.left[i] / mixed.unlisted[i] : mixed.backoff[i];
      values[i] = {rounded_log10(mixed.probability[i]),
                   order < graph.order() ? rounded_log10(backoff) : 0};
    });
    if (const WordId start = united.vocabulary().boundaries().start; order == 1 && start != kNoWord)
      values[start].log10 = -99;
    return values;
  };
  const auto counts = united.ngram_counts();
  return with_values(united, graph, std::reduce(counts.begin(), counts.end()), values_of, threads);
}

}  // namespace hashgram
