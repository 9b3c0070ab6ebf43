#include <cmath>

#include "compact/convert.hpp"
#include "compact/scorer.hpp"
#include "support.hpp"
#include "table/scorer.hpp"

namespace hashgram {
namespace {

TEST(compact_tries_score_nearly_the_same_and_expand_exactly) {
  for (const unsigned order : {1, 2, 5}) {
    const Pages image = kneser_ney(order);
    const auto opened = open_table(image.bytes());
    const TableScorer& exact = *opened;
    const Pages compressed = compact::compress(exact.table(), cramped());
    const Pages undivided = compact::compress(Table(kneser_ney(order, 1 << 20).bytes()), {});
    expect(std::ranges::equal(compressed.bytes(), undivided.bytes()));
    const compact::TrieScorer scorer(compressed.bytes());
    const auto scores = scores_of(scorer);
    expect(std::ranges::equal(scores, scores_of(exact),
                              [](double a, double b) { return std::abs(a - b) < 0.03; }));
    expect(std::ranges::equal(
        scores, scores_of(*open_table(compact::expand(scorer.trie(), cramped()).bytes()))));
  }
}

}  // namespace
}  // namespace hashgram
