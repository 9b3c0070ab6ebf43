// A backoff model as flat arrays, in which each n-gram points to its suffix and its context.
#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "platform/parallel.hpp"
#include "table/ngram_index.hpp"

namespace hashgram {

// A loop over an order's n-grams that hears interrupts.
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

// Within an order, n-grams are numbered as slices_of() and list_ngrams() give them.
class Graph {
 public:
  // Throws FormatError if a suffix or a context is missing, which only damage can cause.
  Graph(const Table& table, unsigned threads);

  [[nodiscard]] unsigned order() const { return static_cast<unsigned>(levels_.size()); }
  const GraphLevel& operator[](unsigned order) const { return levels_[order - 1]; }
  [[nodiscard]] const NgramIndex& index() const { return index_; }
  // Calls visit(list, the index of each of its n-grams) for parts of one order, on many threads.
  void for_each_list(
      unsigned order, unsigned threads,
      const std::function<void(const NgramList&, std::span<const std::uint32_t>)>& visit) const;

 private:
  const Table* table_;
  NgramIndex index_;
  std::vector<GraphLevel> levels_;
};

// Finds, for each context h, the probability that the next lower order gives to the words that
// have no n-gram after h. The backoff weight of h scales that mass.
//
// Taking it as 1 minus the listed words' probabilities would give rounding noise whenever it is
// small. So it is added up from its parts, one order at a time: the words that are listed after the
// suffix of h but not after h, and the mass that the suffix itself leaves for backing off.
class UnlistedMass {
 public:
  template <class Number>
  explicit UnlistedMass(const Array<Number>& unigrams)
      : contexts_{{std::accumulate(unigrams.begin(), unigrams.end(), 0.0), 0, unigrams.size()}} {}

  // Moves on to the contexts of the next order, from 1, and returns their masses. `lower` and
  // `own` are the probabilities of the n-grams of that order and of the one above.
  template <class Number>
  Array<double> next(const Graph& graph, const Array<Number>& lower, const Array<Number>& own) {
    const GraphLevel& level = graph[++order_];
    const GraphLevel& followers = graph[order_ + 1];
    Array<Context> contexts(level.size(), {});
    Array<double> mass(level.size(), 0);
    for_each_index(followers.size(), [&](std::size_t i) {
      contexts[followers.context[i]].listed += own[i];
      ++contexts[followers.context[i]].followers;
      mass[followers.context[i]] += lower[followers.suffix[i]];
    });
    for_each_index(level.size(), [&](std::size_t h) {
      const Context& suffix = contexts_[level.suffix[h]];
      const bool same_words = suffix.followers == contexts[h].followers;
      mass[h] = suffix.left + (same_words ? 0 : std::max(suffix.listed - mass[h], 0.0));
    });
    contexts_ = std::move(contexts);
    return mass;
  }

  // After next(): the total probability of the words listed after a context.
  [[nodiscard]] double listed(std::size_t context) const { return contexts_[context].listed; }
  // Before the following next(), each context must be told the mass that it leaves for backing off.
  void set_left(std::size_t context, double mass) { contexts_[context].left = mass; }

 private:
  struct Context {
    double listed;
    double left;
    std::size_t followers;
  };
  Array<Context> contexts_;
  unsigned order_ = 0;
};

// A table of the same n-grams with other values. `values(order)` is called for each order in turn.
// An n-gram whose log10 is NaN is left out.
Pages with_values(const Table& table, const Graph& graph, std::uint64_t expected_ngrams,
                  const std::function<Array<Values>(unsigned)>& values, unsigned threads);

}  // namespace hashgram
