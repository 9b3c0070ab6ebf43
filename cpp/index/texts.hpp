// The queries about texts, which need not occur whole.
#pragma once

#include <functional>

#include "index/index.hpp"
#include "vocab/encoder.hpp"

namespace hashgram::index {

// Divides texts into tasks, and calls task(its number, its first text, its texts, worker).
using TextTask = std::function<void(std::size_t, std::size_t, const EncodedView&, unsigned)>;
class TextTasks {
 public:
  explicit TextTasks(const EncodedView& texts);
  [[nodiscard]] std::size_t size() const { return cuts_.size() - 1; }
  void run(unsigned threads, const TextTask& task) const;

 private:
  EncodedView texts_;
  std::vector<std::size_t> cuts_{0};
};

// For each token, the longest run that ends with it and occurs in the corpus.
struct LongestMatches {
  Array<std::int64_t> lengths, counts;
};
LongestMatches longest_matches(const CorpusIndex& index, const EncodedView& texts,
                               unsigned threads);

// For each token, the longest context before it that the corpus has, and the share of that
// context's occurrences that the token follows. A text's start is no context by itself.
struct CountRatios : LongestMatches {
  Array<double> ratios;
};

// A text may start and end with kBoundary. A token that is `marked` gets the mean of `values` over
// its context's followers instead. That has an entry for each word, or is empty if all are 0.
CountRatios count_ratios(const CorpusIndex& index, const EncodedView& texts,
                         std::span<const bool> marked, std::span<const double> values,
                         unsigned threads);

}  // namespace hashgram::index
