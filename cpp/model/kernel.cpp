#include "model/kernel.hpp"

namespace hashgram {

void apply_rule(Rule rule, unsigned order, std::span<const Token> tokens, Matches& matches) {
  if (rule.kind == Rule::Kind::kBackoff) return;

  float* log10 = matches.log10.data();
  const std::uint8_t* length = matches.length.data();
  const float* backoff = matches.backoff.data();
  unsigned seen = 0;  // the number of tokens so far in this sentence
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (i == 0 || opens_sentence(tokens[i])) {
      seen = tokens[i] == kNoWord ? 0 : 1;
      continue;
    }
    const unsigned context = std::min(seen++, order - 1);
    log10[i] =
        rule.apply(log10[i], context + 1 - length[i], length[i - 1] >= context, backoff[i - 1]);
  }
}

}  // namespace hashgram
