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

// The log10 probability of every word after one context, without a number for each word.
struct SparseScores {
  // Words that are stored after a suffix of the context. Each scores its own log10 plus `shift`.
  struct Layer {
    std::span<const WordId> suffix;
    std::span<const Prediction> words;
    float shift;
  };

  // A word that is in no layer scores `shift`, plus its unigram's log10 if `from_unigrams`.
  float shift = 0;
  bool from_unigrams = true;
  std::vector<Layer> layers;  // a later layer overrides an earlier one
  std::array<Array<Prediction>, kMaxOrder> scratch;
};

// All n-grams with the same context lie in one segment, so each segment gets an index of its
// contexts when it is first needed. An index takes about 6 bytes for each n-gram. Threads may share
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
  // Gives the words that are stored after a context, best first. The result may lie in `scratch`.
  std::span<const Prediction> next_words(std::span<const WordId> context,
                                         Array<Prediction>& scratch) const;
  // Returns the log10 probability of every word.
  [[nodiscard]] Array<float> all(std::span<const WordId> context) const;
  // Gives the same scores in a time that depends only on how many words are stored after the
  // context.
  void sparse(std::span<const WordId> context, SparseScores& scores) const;
  // Returns up to `most` of the contexts after which at least `least_words` words are stored, those
  // with the most words first. It may miss contexts with only a few words, and it gives none unless
  // every segment is indexed.
  [[nodiscard]] std::vector<std::span<const WordId>> busiest_contexts(std::size_t least_words,
                                                                      std::size_t most) const;

 private:
  // A segment's n-grams, sorted by the hash of their context and then by falling probability.
  struct Index {
    // Most contexts have few n-grams, and those are kept as nodes.
    Array<std::uint32_t> nodes;
    Array<std::uint32_t> bins;  // where each range of hashes starts
    // Spelling a node costs a cache miss for each word. So a context with many n-grams, as the most
    // frequent ones have, keeps their last words and values instead.
    Array<std::uint32_t> busy_hashes;
    Array<WordId> busy_contexts;
    Array<std::uint32_t> busy_starts{0};
    Array<Prediction> predictions;
  };

  [[nodiscard]] Index make_index(std::uint32_t segment) const;
  const Index& index(std::uint32_t segment) const;

  const TableReader* table_;
  // These use atomics instead of a lock, because a forked child could inherit a lock while it is
  // held.
  mutable std::vector<std::atomic<const Index*>> indexes_;
};

}  // namespace hashgram
