#include "model/kernel.hpp"

namespace hashgram {

void apply_rule(Rule rule, unsigned order, std::span<const Token> tokens, Matches& matches) {
  if (rule.kind == Rule::Kind::kBackoff) return;
  const bool penalises = rule.kind == Rule::Kind::kFixedPenalty;
  float* log10 = matches.log10.data();
  const std::uint8_t* length = matches.length.data();
  const float* backoff = matches.backoff.data();
  unsigned seen = 0;  // tokens of this sentence so far
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (i == 0 || opens_sentence(tokens[i])) {
      seen = tokens[i] == kNoWord ? 0 : 1;
      continue;
    }
    const unsigned context = std::min(seen++, order - 1);
    const unsigned given_up = context + 1 - length[i];
    if (penalises) {
      log10[i] += rule.log10 * static_cast<float>(given_up);
    } else {
      const std::array<float, 3> choices{log10[i], rule.log10, backoff[i - 1]};
      log10[i] = choices[static_cast<unsigned>(given_up > 0) << (length[i - 1] >= context)];
    }
  }
}

}  // namespace hashgram
