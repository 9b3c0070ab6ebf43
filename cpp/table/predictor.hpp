// Finds the words that are likely to follow a context.
#pragma once

#include <atomic>
#include <vector>

#include "table/table.hpp"

namespace hashgram {

struct Prediction {
  WordId word;
  float log10;
};

// All n-grams with the same context lie in one segment, so each segment gets an index of its
// contexts when it is first needed. An index takes about 5 bytes for each n-gram. Threads may share
// a predictor.
class Predictor {
 public:
  // The table must outlive the predictor.
  explicit Predictor(const Table& table);
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;
  ~Predictor();

  // Indexes every segment now, so that no later call waits.
  void prepare(unsigned threads) const;

  // Returns the `k` likeliest words other than <s>, best first. A context is given oldest word
  // first.
  [[nodiscard]] std::vector<Prediction> best(std::span<const WordId> context, std::size_t k) const;
  // Returns the log10 probability of every word.
  [[nodiscard]] Array<float> all(std::span<const WordId> context) const;

 private:
  // A segment's nodes, sorted by the hash of their context and then by falling probability.
  struct Index {
    Array<std::uint32_t> nodes;
    Array<std::uint32_t> bins;  // where each range of hashes starts
  };

  [[nodiscard]] Index make_index(std::uint32_t segment) const;
  const Index& index(std::uint32_t segment) const;
  // Calls visit(word, log10) for each word that is stored after a context, best first, until it
  // returns false.
  template <class Visit>
  void for_each_next_word(std::span<const WordId> context, const Visit& visit) const;

  const TableReader* table_;
  // These use atomics instead of a lock, because a forked child could inherit a lock while it is
  // held.
  mutable std::vector<std::atomic<const Index*>> indexes_;
};

}  // namespace hashgram
