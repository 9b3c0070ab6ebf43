// A backoff model as flat arrays, in which each n-gram points to its suffix and its context.
#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "platform/parallel.hpp"
#include "table/ngram_index.hpp"

namespace hashgram {

// Calls body(i) for each i below `count`, and checks for interrupts on the way.
template <class Body>
void for_each_index(std::size_t count, const Body& body) {
  parallel_runs(count, 1 << 20, 1, [&](std::size_t first, std::size_t end, unsigned) {
    for (std::size_t i = first; i < end; ++i) body(i);
  });
  poll_interrupt();
}

struct GraphLevel {
  Array<std::uint32_t> suffix;  // indices one order down; 0 for unigrams
  Array<std::uint32_t> context;
  Array<float> probability;  // 0 for the unigram <s>, whatever the table stores
  Array<float> backoff;

  [[nodiscard]] std::size_t size() const { return probability.size(); }
};

// Within each order, the n-grams are numbered by an NgramIndex.
class Graph {
 public:
  // Takes the n-grams up to the order `orders`. Throws FormatError if a suffix or a context is
  // missing, which happens only in a damaged table.
  Graph(const Table& table, unsigned orders, unsigned threads);

  [[nodiscard]] unsigned order() const { return static_cast<unsigned>(levels_.size()); }
  const GraphLevel& operator[](unsigned order) const { return levels_[order - 1]; }
  [[nodiscard]] const NgramIndex& index() const { return index_; }
  // Calls visit(list, the number of each of its n-grams) for each slice of one order, on many
  // threads.
  void for_each_list(
      unsigned order, unsigned threads,
      const std::function<void(const NgramList&, std::span<const std::uint32_t>)>& visit) const;

 private:
  const Table* table_;
  NgramIndex index_;
  std::vector<GraphLevel> levels_;
};

// For each context h, this finds the probability that the next lower order gives to the words that
// are not listed after h. That is the mass which the backoff weight of h scales.
//
// Computing it as 1 minus the probabilities of the listed words would give rounding noise whenever
// it is small. So it is added up from two parts, one order at a time. One part is the words that
// are listed after the suffix of h but not after h. The other is the mass that the suffix itself
// leaves for backing off.
class UnlistedMass {
 public:
  template <class Number>
  explicit UnlistedMass(const Array<Number>& unigrams)
      : contexts_{{std::accumulate(unigrams.begin(), unigrams.end(), 0.0), 0, unigrams.size()}} {}

  // Moves on to the next order of contexts, starting with 1, and returns their unlisted masses.
  // `lower` has the probabilities of that order's n-grams, and `own` those of the order above.
  template <class Number>
  Array<double> next(const Graph& graph, const Array<Number>& lower, const Array<Number>& own) {
    const GraphLevel& level = graph[++order_];
    const GraphLevel& longer = graph[order_ + 1];
    Array<Context> contexts(level.size(), {});
    Array<double> mass(level.size(), 0);
    for_each_index(longer.size(), [&](std::size_t i) {
      contexts[longer.context[i]].listed += own[i];
      ++contexts[longer.context[i]].listed_words;
      mass[longer.context[i]] += lower[longer.suffix[i]];
    });
    for_each_index(level.size(), [&](std::size_t h) {
      const Context& suffix = contexts_[level.suffix[h]];
      const bool same_words = suffix.listed_words == contexts[h].listed_words;
      mass[h] = suffix.left + (same_words ? 0 : std::max(suffix.listed - mass[h], 0.0));
    });
    contexts_ = std::move(contexts);
    return mass;
  }

  // Returns the total probability of the words listed after a context of the current order.
  [[nodiscard]] double listed(std::size_t context) const { return contexts_[context].listed; }
  // Sets the mass that a context leaves for backing off. Call it for every context between calls to
  // next().
  void set_left(std::size_t context, double mass) { contexts_[context].left = mass; }

 private:
  struct Context {
    double listed;
    double left;
    std::size_t listed_words;
  };
  Array<Context> contexts_;
  unsigned order_ = 0;
};

// Makes a table of the graph's n-grams with new values. values(order) is called for each order in
// turn. A word or n-gram whose log10 is NaN is left out.
Pages with_values(const Table& table, const Graph& graph, std::uint64_t expected_ngrams,
                  const std::function<Array<Values>(unsigned)>& values, unsigned threads);

}  // namespace hashgram
