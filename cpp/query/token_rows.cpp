#include "query/token_rows.hpp"

#include <cmath>
#include <numbers>
#include <stdexcept>

#include "platform/parallel.hpp"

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
  for (const float unigram : unigrams_) zeros_.push_back(std::isnan(unigram) ? unigram : 0);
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

// The result is valid until this thread's next call. Columns that share <unk> are left as NaN.
RowSketch& TokenRows::sketch(const Predictor& predictor, std::span<const WordId> context,
                             float scale) const {
  thread_local SparseScores scores;
  thread_local RowSketch sketch;
  predictor.sparse(context, scores);
  sketch.base = scores.from_unigrams ? unigrams_ : zeros_;
  sketch.shift = scores.shift * kLn10 + scale;
  sketch.instead_of_nan = NAN;

  // A ready row stands for its own layer and all before it.
  std::span<const SparseScores::Layer> layers = scores.layers;
  for (std::size_t i = layers.size(); i-- > 0;) {
    if (layers[i].words.size() < least_ready_words_) continue;
    const auto found = ready_.find({layers[i].suffix.begin(), layers[i].suffix.end()});
    if (found == ready_.end()) continue;
    sketch.base = found->second;
    sketch.shift = layers[i].shift * kLn10 + scale;
    layers = layers.subspan(i + 1);
    break;
  }

  std::size_t count = 0;
  for (const SparseScores::Layer& layer : layers) {
    sketch.changes.resize(count + layer.words.size());
    RowSketch::Change* changes = sketch.changes.data();
    const float shift = layer.shift * kLn10 + scale;
    for (const auto [word, log10] : layer.words) {
      changes[count] = {columns_[word], log10 * kLn10 + shift};
      count += columns_[word] != kNoColumn ? 1 : 0;
    }
  }
  sketch.changes.resize(count);
  return sketch;
}

void TokenRows::prepare(const Predictor& predictor) {
  if (unigrams_.empty() || !ready_.empty()) return;
  const std::size_t least_words = columns() / 32 + 1;
  const auto contexts = predictor.busiest_contexts(
      least_words, std::min<std::size_t>(4096, kReadyBytes / sizeof(float) / columns()));
  if (contexts.empty()) return;
  ready_rows_ = PagedArray<float>(contexts.size() * columns());
  for (std::size_t i = 0; i < contexts.size(); ++i) {
    float* row = &ready_rows_[i * columns()];
    sketch(predictor, contexts[i], 0).write(row);
    ready_[{contexts[i].begin(), contexts[i].end()}] = {row, columns()};
    poll_interrupt();
  }
  least_ready_words_ = least_words;
}

void TokenRows::write(const Scorer& scorer, const Predictor* predictor,
                      std::span<const WordId> context, bool streams, float* row) const {
  if (predictor == nullptr || unigrams_.empty())
    return write(scorer.score_every_word(context), row);

  State state;
  for (const WordId word : context) scorer.step(state, word, state);
  const Extras more = extras([&](WordId word) {
    State next;
    return scorer.step(state, word, next).log10;
  });
  RowSketch& sketched = sketch(*predictor, context, more.scale);
  sketched.instead_of_nan = more.unknown;
  streams ? sketched.stream(row) : sketched.write(row);
  finish(more, row);
}

}  // namespace hashgram
