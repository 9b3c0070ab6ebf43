#include "query/batch.hpp"
#include "support.hpp"
#include "table/scorer.hpp"

namespace hashgram {
namespace {

TEST(threads_share_the_indexes_that_scoring_makes) {
  const Pages image = kneser_ney(3);
  const auto lines = views(corpus());
  std::vector<std::string_view> text;
  for (int copy = 0; copy < 12; ++copy) text.insert(text.end(), lines.begin(), lines.end());
  const auto warm = open_table(image.bytes());
  const auto scores = score_sentences(*warm, Texts(text), {{}, kThreads}).log10;
  expect(std::equal(scores.begin() + lines.size(), scores.end(), scores.begin()));
  expect(std::ranges::equal(scores_of(*warm), scores_of(*open_table(image.bytes()), 1)));
}

}  // namespace
}  // namespace hashgram
