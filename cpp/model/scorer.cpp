#include "model/scorer.hpp"

#include <algorithm>

#include "model/state_store.hpp"
#include "platform/parallel.hpp"

namespace hashgram {

void append_step(std::span<const WordId> context, WordId word, WordId size, Array<Token>& tokens) {
  tokens.push_back(kNoWord);
  for (std::size_t i = context.size(); i-- > 0;)
    tokens.push_back(context[i] < size ? context[i] : kUnknown);
  tokens.push_back(word);
}

Step Scorer::step_with_whole_context(const State& in, WordId word, State& out) const {
  Array<Token> tokens;
  append_step({in.words.data(), std::min(in.length, order() - 1)}, word, word_map().size(), tokens);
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
  // Most words never follow the context's last word. The kernel finds those, from a sentence of two
  // words for each, and only the others need a step.
  const std::span<const float> backoffs(state.backoffs.data(), state.length);
  const bool backs_off = rule().kind == Rule::Kind::kBackoff;
  const std::size_t paid = std::min<std::size_t>(state.length, 1);  // backoffs, by the kernel
  Array<Token> pairs;
  Matches matches;
  State next;
  parallel_runs(log10.size(), 2048, 1, [&](WordId first, WordId end, unsigned) {
    pairs.assign(2 * std::size_t{end - first}, paid > 0 ? state.words[0] | kOpens : kNoWord);
    for (WordId word = first; word < end; ++word) pairs[2 * (word - first) + 1] = word;
    score(pairs, matches);
    for (WordId word = first, at = 1; word < end; ++word, at += 2) {
      log10[word] = backs_off && matches.length[at] == 1
                        ? Rule{}.score(matches.log10[at], paid, state.length, backoffs)
                        : step(state, word, next).log10;
    }
  });
  return log10;
}

void Scorer::step_all(std::span<const State* const> in, std::span<const WordId> words,
                      std::span<State* const> out, std::span<float> log10) const {
  StateStore store(*this);
  Array<StateStore::Id> from;
  for (const State* state : in) from.push_back(store.add(*state));
  store.step_all(from, words, log10);
  for (std::size_t i = 0; i < out.size(); ++i) store.read(from.size() + i, *out[i]);
}

}  // namespace hashgram
