#include "query/token_rows.hpp"

#include <cmath>
#include <numbers>
#include <stdexcept>

#include "platform/cpu.hpp"

namespace hashgram {
namespace {

constexpr float kLn10 = std::numbers::ln10_v<float>;
constexpr float kLogOfZero = -std::numeric_limits<float>::infinity();

}  // namespace

TokenRows::TokenRows(std::span<const WordId> words, WordId vocabulary_size, Boundaries boundaries,
                     std::uint32_t end_column, bool normalised, std::span<const Values> unigrams)
    : columns_(vocabulary_size, kNoColumn),
      end_(boundaries.end),
      end_column_(boundaries.end == kNoWord ? kNoColumn : end_column),
      normalised_(normalised) {
  const auto is_word = [&](WordId word) { return word < vocabulary_size || word == kNoWord; };
  if (!std::ranges::all_of(words, is_word) || !is_word(end_) ||
      (end_column != kNoColumn && end_column >= words.size()))
    throw std::invalid_argument("a word or a column is out of range");

  for (std::uint32_t column = 0; column < words.size(); ++column) {
    WordId word = words[column];
    // Of two columns for one word, the second counts as a token that the model lacks.
    if (word != kNoWord && columns_[word] != kNoColumn) word = kUnknown;
    if (word == kNoWord) {
      empty_columns_.push_back(column);
    } else if (word == kUnknown) {
      ++unknown_columns_;
    } else {
      columns_[word] = column;
    }
    words_.push_back(word = word == kNoWord ? kUnknown : word);
    if (!unigrams.empty())
      unigrams_.push_back(word == kUnknown ? NAN : unigrams[word].log10 * kLn10);
  }
  for (WordId word = 0; word < vocabulary_size; ++word) {
    const bool is_placed = columns_[word] != kNoColumn ||
                           (word == kUnknown && unknown_columns_ > 0) ||
                           (word == end_ && end_column_ != kNoColumn);
    if (!is_placed && word != boundaries.start) homeless_.push_back(word);
  }
}

template <class Log10>
TokenRows::Extras TokenRows::extras(const Log10& log10_of) const {
  const auto probability = [&](WordId word) {
    return std::exp(log10_of(word) * std::numbers::ln10);
  };
  Extras extras{};
  for (const WordId word : homeless_) extras.lost += probability(word);
  // If nearly all is lost, 1 - lost would be mostly rounding error, so finish() adds up the rest.
  if (normalised_ && extras.lost < 0.75)
    extras.scale = static_cast<float>(-std::log1p(-std::exchange(extras.lost, 0)));
  if (unknown_columns_ > 0) {
    extras.unknown =
        static_cast<float>(log10_of(kUnknown) * std::numbers::ln10 -
                           std::log(static_cast<double>(unknown_columns_)) + extras.scale);
  }
  if (end_column_ != kNoColumn) extras.end = probability(end_) * std::exp(extras.scale);
  return extras;
}

void TokenRows::finish(const Extras& extras, float* row) const {
  for (const std::uint32_t column : empty_columns_) row[column] = kLogOfZero;
  if (extras.end > 0)
    row[end_column_] =
        static_cast<float>(std::log(std::exp(double{row[end_column_]}) + extras.end));
  if (!(extras.lost > 0)) return;
  double kept = 0;
  for (const float value : std::span(row, columns())) kept += std::exp(value);
  const auto scale = static_cast<float>(kept > 0 ? std::log1p(extras.lost / kept) : 0);
  for (float& value : std::span(row, columns())) value += scale;
}

void TokenRows::write(std::span<const float> log10, float* row) const {
  if (log10.size() != vocabulary_size())
    throw std::invalid_argument("expected a score for each word");
  const Extras more = extras([&](WordId word) { return log10[word]; });
  for (std::size_t column = 0; column < columns(); ++column) {
    const WordId word = words_[column];
    row[column] = word == kUnknown ? more.unknown : log10[word] * kLn10 + more.scale;
  }
  finish(more, row);
}

void TokenRows::write(const Scorer& scorer, const Predictor* predictor,
                      std::span<const WordId> context, float* row) const {
  if (predictor == nullptr || unigrams_.empty())
    return write(scorer.score_every_word(context), row);

  State state;
  for (const WordId word : context) scorer.step(state, word, state);
  const Extras more = extras([&](WordId word) {
    State next;
    return scorer.step(state, word, next).log10;
  });
  thread_local SparseScores scores;
  predictor->sparse(context, scores);

  dispatch([&](auto) {
    const float* __restrict unigrams = unigrams_.data();
    float* __restrict values = row;
    const float shift = scores.shift * kLn10 + more.scale;
    const float unknown = more.unknown;
    const bool from_unigrams = scores.from_unigrams;
    const std::size_t size = columns();
    for (std::size_t i = 0; i < size; ++i) {
      const float unigram = unigrams[i];
      const float known = (from_unigrams ? unigram : 0) + shift;
      values[i] = std::isnan(unigram) ? unknown : known;
    }
  });
  for (const auto& [words, layer_shift] : scores.layers) {
    const float shift = layer_shift * kLn10 + more.scale;
    for (const auto [word, log10] : words) {
      if (const std::uint32_t column = columns_[word]; column != kNoColumn)
        row[column] = log10 * kLn10 + shift;
    }
  }
  finish(more, row);
}

}  // namespace hashgram
