#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "platform/memory.hpp"
#include "vocab/word_map.hpp"

namespace hashgram {

// What a model says of each token in a stream. Entries for tokens that open a sentence are
// meaningless, but for their backoff.
struct Matches {
  Array<float> log10;
  Array<std::uint8_t> length;  // of the longest stored n-gram that ends in the token
  Array<float> backoff;        // of the longest such n-gram below the highest order
};

// All of a history that can still matter: the longest stored suffix that is a context or has a
// backoff. Decoders merge hypotheses whose states have the same words.
struct State {
  std::uint32_t length = 0;
  std::array<WordId, kMaxOrder - 1> words;    // newest first
  std::array<float, kMaxOrder - 1> backoffs;  // of the suffixes, shortest first
};

struct Step {
  float log10;
  unsigned length;
};

// An n-gram model in any layout. Immutable, so threads may share it.
class Scorer {
 public:
  virtual ~Scorer() = default;

  [[nodiscard]] virtual unsigned order() const = 0;
  [[nodiscard]] virtual const WordMap& word_map() const = 0;
  [[nodiscard]] virtual std::vector<std::uint64_t> ngram_counts() const = 0;
  // A copy in the default layout, of a model in another whose n-grams can be listed.
  [[nodiscard]] virtual std::optional<Pages> as_table(unsigned /*threads*/) const { return {}; }
  // Words must lie below lexicon().size(). The arrays grow to at least the size of `tokens`.
  virtual void score(std::span<const Token> tokens, Matches& matches) const = 0;

  [[nodiscard]] virtual State sentence_start() const = 0;
  // Scores one word. `in` may come from any model, and may be `out`.
  virtual Step step(const State& in, WordId word, State& out) const = 0;
  // The same for many words, with their cache misses overlapped.
  void step_all(std::span<const State* const> in, std::span<const WordId> words,
                std::span<State* const> out, std::span<float> log10) const;
  // The score of every word after a context, oldest word first.
  [[nodiscard]] Array<float> score_every_word(std::span<const WordId> context) const;

 protected:
  // For the rules under which even words that match nothing bear on the score.
  Step step_with_whole_context(const State& in, WordId word, State& out) const;

 private:
  // Appends a state's words and one more as a sentence with no start.
  void append_tokens(const State& state, WordId word, Array<Token>& tokens) const;
};

}  // namespace hashgram
