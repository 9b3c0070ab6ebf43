// Which words follow a context.
#pragma once

#include <atomic>
#include <vector>

#include "table/table.hpp"

namespace hashgram {

struct Prediction {
  WordId word;
  float log10;
};

// All n-grams with one context lie in one segment, which is indexed when first needed. The index
// takes about 5 bytes an n-gram. Safe for threads.
class Predictor {
 public:
  // The table must outlive the predictor.
  explicit Predictor(const Table& table);
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;
  ~Predictor();

  // Indexes every segment now, so that no later call waits.
  void prepare(unsigned threads) const;

  // The `k` likeliest words after a context (oldest word first), but for <s>; best first.
  [[nodiscard]] std::vector<Prediction> best(std::span<const WordId> context, std::size_t k) const;
  // The log10 probability of every word.
  [[nodiscard]] Array<float> all(std::span<const WordId> context) const;

 private:
  // A segment's nodes, by the hash of their context and then by falling probability.
  struct Index {
    Array<std::uint32_t> nodes;
    Array<std::uint32_t> bins;  // where each range of hashes starts
  };

  [[nodiscard]] Index make_index(std::uint32_t segment) const;
  const Index& index(std::uint32_t segment) const;
  // Calls visit(word, log10) for the words stored after a context, best first, while it returns
  // true.
  template <class Visit>
  void for_each_follower(std::span<const WordId> context, const Visit& visit) const;

  const TableReader* table_;
  // No lock guards these, since a forked child could inherit it while it is held.
  mutable std::vector<std::atomic<const Index*>> indexes_;
};

}  // namespace hashgram
