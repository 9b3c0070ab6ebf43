#include "query/table_scorer.hpp"

namespace hashgram {

void TableScorer::score(std::span<const Token> tokens, Matches& matches) const {
  Kernel<TableLayout>::score(layout_, tokens, matches);
  apply_rule(table_.header().rule, order(), tokens, matches);
}

State TableScorer::sentence_start() const {
  return state_after_start(layout_, lexicon().boundaries().start);
}

Step TableScorer::step(const State& in, WordId word, State& out) const {
  if (table_.header().rule.kind == Rule::Kind::kBackoff) return step_once(layout_, in, word, out);
  // Under the other rules, even words that match nothing bear on the score.
  Array<Token> tokens;
  append_tokens(in, word, tokens);
  Matches matches;
  score(tokens, matches);
  out.length = std::min<std::uint32_t>(tokens.size() - 1, order() - 1);
  std::reverse_copy(tokens.end() - out.length, tokens.end(), out.words.begin());
  std::fill_n(out.backoffs.begin(), out.length, 0);
  return {matches.log10.back(), matches.length.back()};
}

}  // namespace hashgram
