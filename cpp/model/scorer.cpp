#include "model/scorer.hpp"

#include <algorithm>

#include "platform/parallel.hpp"

namespace hashgram {

void Scorer::append_tokens(const State& state, WordId word, Array<Token>& tokens) const {
  const WordId words = word_map().size();
  tokens.push_back(kNoWord);
  for (unsigned i = std::min(state.length, order() - 1); i-- > 0;) {
    tokens.push_back(state.words[i] < words ? state.words[i] : kUnknown);
  }
  tokens.push_back(word);
}

Step Scorer::step_with_whole_context(const State& in, WordId word, State& out) const {
  Array<Token> tokens;
  append_tokens(in, word, tokens);
  Matches matches;
  score(tokens, matches);
  out.length = std::min<std::uint32_t>(tokens.size() - 1, order() - 1);
  std::reverse_copy(tokens.end() - out.length, tokens.end(), out.words.begin());
  std::fill_n(out.backoffs.begin(), out.length, 0);
  return {matches.log10.back(), matches.length.back()};
}

Array<float> Scorer::score_every_word(std::span<const WordId> context) const {
  Array<float> log10(word_map().size());
  State state;
  for (const WordId word : context) step(state, word < log10.size() ? word : kUnknown, state);
  State next;
  for (WordId word = 0; word < log10.size(); ++word) {
    log10[word] = step(state, word, next).log10;
    if (word % 4096 == 4095) poll_interrupt();
  }
  return log10;
}

void Scorer::step_all(std::span<const State* const> in, std::span<const WordId> words,
                      std::span<State* const> out, std::span<float> log10) const {
  constexpr std::size_t kRun = 128;
  Array<Token> tokens;
  Matches matches;
  for (std::size_t first = 0; first < words.size(); first += kRun) {
    const std::size_t end = std::min(words.size(), first + kRun);
    // Scoring the run as a batch brings its n-grams into the cache, where the single steps then
    // find them.
    tokens.clear();
    for (std::size_t i = first; i < end; ++i) append_tokens(*in[i], words[i], tokens);
    score(tokens, matches);
    for (std::size_t i = first; i < end; ++i) log10[i] = step(*in[i], words[i], *out[i]).log10;
  }
}

}  // namespace hashgram
