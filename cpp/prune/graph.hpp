// A backoff model as flat arrays, in which each n-gram points to its suffix and its context.
//
// Contexts lie anywhere in their order's arrays, while suffixes lie close together. Threads divide
// the n-grams so that no two of them add to the same sum, which keeps every result the same.
#pragma once

#include <numeric>
#include <vector>

#include "platform/parallel.hpp"
#include "platform/pipeline.hpp"
#include "table/ngram_index.hpp"

namespace hashgram {

struct GraphLevel : LinkedNgrams {
  using LinkedNgrams::LinkedNgrams;

  // Calls body(i) for each n-gram of a run, and prefetches its context's entry in each column.
  template <class Body, class... Column>
  void for_each(const NgramRun& run, const Body& body, const Column&... by_context) const {
    // The prefetches go out in bursts, for the reason that pipeline() gives.
    for (std::size_t first = run.begin; first < run.end; first += kBurst) {
      if ((first - run.begin) % (1 << 20) == (1 << 20) - kBurst) poll_interrupt();
      for (std::size_t i = first + kBurst; i < std::min(size(), first + 2 * kBurst); ++i)
        (prefetch(&by_context[context[i]]), ...);
      const std::size_t end = std::min<std::size_t>(run.end, first + kBurst);
      for (std::size_t i = first; i < end; ++i) body(i);
    }
  }

  // Gives the entry of an n-gram's suffix in a column, and prefetches that of a later n-gram's.
  template <class T>
  [[nodiscard]] const T& of_suffix(const PagedArray<T>& column, std::size_t i) const {
    prefetch(&column[suffix[std::min(i + kBurst, size() - 1)]]);
    return column[suffix[i]];
  }

  // Gives the place of the suffix of each n-gram of a run, from those of all n-grams one order
  // down.
  [[nodiscard]] Array<Place> suffix_places(const NgramRun& run,
                                           const PagedArray<Place>& all) const {
    Array<Place> places(run.size());
    for (std::size_t k = 0; k < run.size(); ++k) places[k] = all[suffix[run.begin + k]];
    return places;
  }

  PagedArray<std::uint32_t> context;  // 0 for unigrams, as `suffix` is
  Array<NgramRun> sharing_suffixes;   // the index's runs, with those of one parent joined
};

// Within each order, the n-grams are numbered by an NgramIndex.
class Graph {
 public:
  // Takes the n-grams up to the order `orders`. Throws FormatError if a suffix or a context is
  // missing, which happens only in a damaged table.
  Graph(const Table& table, unsigned orders, unsigned threads);

  [[nodiscard]] unsigned order() const { return static_cast<unsigned>(levels_.size()); }
  [[nodiscard]] unsigned threads() const { return threads_; }
  const GraphLevel& operator[](unsigned order) const { return levels_[order - 1]; }

  // Calls visit(run) for each run of an order. N-grams with the same context meet the same thread.
  template <class Visit>
  void for_each_run(unsigned order, const Visit& visit) const {
    const auto runs = index_.runs(order);
    parallel_for(runs.size(), threads_, [&](std::size_t task) { visit(runs[task]); });
  }
  // These call GraphLevel::for_each() for a whole order. The body may change what belongs to its
  // n-gram, and to that n-gram's context in the first, or to its suffix in the second.
  template <class Body, class... Column>
  void by_context(unsigned order, const Body& body, const Column&... columns) const {
    for_each_run(order,
                 [&](const NgramRun& run) { (*this)[order].for_each(run, body, columns...); });
  }
  template <class Body, class... Column>
  void by_suffix(unsigned order, const Body& body, const Column&... columns) const {
    const GraphLevel& level = (*this)[order];
    parallel_for(level.sharing_suffixes.size(), threads_, [&](std::size_t task) {
      level.for_each(level.sharing_suffixes[task], body, columns...);
    });
  }

  // Only this call needs the table to be still there.
  [[nodiscard]] Array<Values> values(const NgramRun& run) const { return index_.values(run); }

 private:
  NgramIndex index_;
  unsigned threads_;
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
  struct Context {
    // Adds a word that is listed after it, with its probability there and one order down.
    void add(double own, double lower) {
      listed += own;
      left += lower;
      ++words;
    }

    double listed;  // the total probability of those words
    // Once mass() has been asked, set this to the mass that the context leaves for backing off.
    double left;
    std::uint32_t words;
  };

  template <class Number>
  explicit UnlistedMass(const PagedArray<Number>& unigrams) : contexts_(1) {
    contexts_[0] = {std::accumulate(unigrams.begin(), unigrams.end(), 0.0), 0,
                    static_cast<std::uint32_t>(unigrams.size())};
  }

  // Moves on to the next order of contexts, starting with 1.
  void start_order(std::size_t contexts) {
    shorter_ = std::exchange(contexts_, {});
    contexts_ = PagedArray<Context>(contexts);
  }
  Context& operator[](std::size_t context) const { return contexts_[context]; }
  // Gives a context's unlisted mass, once all its words have been added.
  [[nodiscard]] double mass(const GraphLevel& level, std::size_t context) const {
    const Context& own = contexts_[context];
    const Context& shorter = level.of_suffix(shorter_, context);
    return shorter.left +
           (shorter.words == own.words ? 0 : std::max(shorter.listed - own.left, 0.0));
  }

 private:
  PagedArray<Context> shorter_;
  PagedArray<Context> contexts_;
};

// The backoff as a table stores it, in which the sign of a zero tells whether it is a context's.
inline float marked_backoff(float log10, bool is_context) {
  return log10 != 0 ? log10 : is_context ? 0 : kNoContext;
}

}  // namespace hashgram
