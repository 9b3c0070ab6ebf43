#include "query/scorer.hpp"

#include <algorithm>

namespace hashgram {

void Scorer::append_tokens(const State& state, WordId word, Array<Token>& tokens) const {
  const WordId words = lexicon().size();
  tokens.push_back(kNoWord);
  for (unsigned i = std::min(state.length, order() - 1); i-- > 0;) {
    tokens.push_back(state.words[i] < words ? state.words[i] : kUnknown);
  }
  tokens.push_back(word);
}

void Scorer::step_all(std::span<const State* const> in, std::span<const WordId> words,
                      std::span<State* const> out, std::span<float> log10) const {
  constexpr std::size_t kRun = 128;
  Array<Token> tokens;
  Matches matches;
  for (std::size_t first = 0; first < words.size(); first += kRun) {
    const std::size_t end = std::min(words.size(), first + kRun);
    // The batched kernel fetches the lines that the single steps then find in the cache.
    tokens.clear();
    for (std::size_t i = first; i < end; ++i) append_tokens(*in[i], words[i], tokens);
    score(tokens, matches);
    for (std::size_t i = first; i < end; ++i) log10[i] = step(*in[i], words[i], *out[i]).log10;
  }
}

}  // namespace hashgram
