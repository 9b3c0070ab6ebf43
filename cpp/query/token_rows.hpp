// Whole distributions in the form that neural decoders use: a row of natural logarithms for each
// context, with a column for each of a tokenizer's ids.
#pragma once

#include <map>

#include "model/scorer.hpp"
#include "query/row_sketch.hpp"
#include "table/predictor.hpp"

namespace hashgram {

// Threads may share it, once any call of prepare() has returned.
class TokenRows {
 public:
  static constexpr std::uint32_t kNoColumn = ~std::uint32_t{0};

  // `words` has a word for each column. Columns with kUnknown share its probability, and those with
  // kNoWord get none. The probability of `boundaries.end` is added to `end_column`. A row is scaled
  // to make up for the words that have no column. `unigrams` may be empty, and then only the first
  // form of write() can be used.
  TokenRows(std::span<const WordId> words, WordId vocabulary_size, Boundaries boundaries,
            std::uint32_t end_column, bool normalised, std::span<const Values> unigrams);

  [[nodiscard]] std::size_t columns() const { return words_.size(); }
  [[nodiscard]] WordId vocabulary_size() const { return static_cast<WordId>(columns_.size()); }

  // Writes a row from the log10 probability of each word.
  void write(std::span<const float> log10, float* row) const;
  // Writes the row for a context, which is given oldest word first. With a predictor, that takes
  // little longer than filling the row's memory does. With `streams`, the row bypasses the cache.
  void write(const Scorer& scorer, const Predictor* predictor, std::span<const WordId> context,
             bool streams, float* row) const;

  // Keeps whole rows for the contexts that many words follow, up to kReadyBytes. Those are the most
  // frequent contexts, and copying a row is much faster than placing their words one by one.
  void prepare(const Predictor& predictor);

 private:
  static constexpr std::size_t kReadyBytes = std::size_t{128} << 20;

  // What a row needs besides the scores of the words with columns of their own.
  struct Extras {
    float scale;    // a logarithm, which is added to every column
    float unknown;  // the value of each column that shares <unk>
    double end;     // the probability to add to the end column
    double lost;    // the probability of the words that have no column, unless `scale` covers it
  };

  template <class Log10>
  [[nodiscard]] Extras extras(const Log10& log10_of) const;
  RowSketch& sketch(const Predictor& predictor, std::span<const WordId> context, float scale) const;
  void finish(const Extras& extras, float* row) const;

  Array<WordId> words_;           // by column
  Array<std::uint32_t> columns_;  // by word
  Array<float> unigrams_;         // by column, with NaN for those that share <unk>
  Array<float> zeros_;            // the same with 0 for each unigram
  PagedArray<float> ready_rows_;
  std::map<std::vector<WordId>, std::span<const float>> ready_;  // by context
  std::size_t least_ready_words_ = SIZE_MAX;
  Array<WordId> homeless_;
  Array<std::uint32_t> empty_columns_;
  std::size_t unknown_columns_ = 0;
  WordId end_;
  std::uint32_t end_column_;
  bool normalised_;
};

}  // namespace hashgram
