#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "model/rule.hpp"
#include "platform/memory.hpp"
#include "vocab/word_map.hpp"

namespace hashgram {

struct Allowance;

// The results for each token of a stream. For a token that opens a sentence, only the backoff is
// meaningful.
struct Matches {
  Array<float> log10;
  Array<std::uint8_t> length;  // of the longest stored n-gram that ends in the token
  Array<float> backoff;        // of the longest such n-gram below the highest order
};

// The part of a history that can still affect a score. That is its longest suffix which the model
// stores as a context or with a backoff. Decoders merge hypotheses whose states have the same
// words.
struct State {
  std::uint32_t length = 0;
  std::array<WordId, kMaxOrder - 1> words;    // newest first
  std::array<float, kMaxOrder - 1> backoffs;  // of the suffixes, shortest first
};

struct Step {
  float log10;
  unsigned length;
};

// An n-gram model in any layout. It never changes, so threads may share it.
class Scorer {
 public:
  virtual ~Scorer() = default;

  [[nodiscard]] virtual unsigned order() const = 0;
  [[nodiscard]] virtual Rule rule() const { return {}; }
  [[nodiscard]] virtual const WordMap& word_map() const = 0;
  [[nodiscard]] virtual std::vector<std::uint64_t> ngram_counts() const = 0;
  // Converts a model in another layout to a table. Returns nothing if the model is a table already,
  // or if its n-grams cannot be listed.
  [[nodiscard]] virtual std::optional<Pages> as_table(const Allowance&) const { return {}; }
  // Scores each token. Word ids must be below word_map().size(). The arrays of `matches` grow to at
  // least the size of `tokens`.
  virtual void score(std::span<const Token> tokens, Matches& matches) const = 0;

  [[nodiscard]] virtual State sentence_start() const = 0;
  // Scores one word. `in` may come from any model, and may be the same object as `out`.
  virtual Step step(const State& in, WordId word, State& out) const = 0;
  // StateStore::step_all, for callers that hold whole states.
  void step_all(std::span<const State* const> in, std::span<const WordId> words,
                std::span<State* const> out, std::span<float> log10) const;
  // Scores every word after a context, which is given oldest word first.
  [[nodiscard]] Array<float> score_every_word(std::span<const WordId> context) const;

 protected:
  // Takes a step that keeps all order - 1 words in the state. Rules other than ARPA's need this,
  // because under them even context words that match nothing affect the score.
  Step step_with_whole_context(const State& in, WordId word, State& out) const;
};

// Appends a context, which is given newest word first, and then `word`, as a sentence without <s>.
// Context words that are not below `size` become <unk>.
void append_step(std::span<const WordId> context, WordId word, WordId size, Array<Token>& tokens);

}  // namespace hashgram
