#include "query/table_scorer.hpp"

namespace hashgram {

void TableScorer::score(std::span<const Token> tokens, Matches& matches) const {
  Kernel<TableLayout>::score(layout_, tokens, matches);
  apply_rule(table_.header().rule, order(), tokens, matches);
}

}  // namespace hashgram
