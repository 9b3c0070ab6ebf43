#include "prune/pruning.hpp"
#include "support.hpp"

namespace hashgram {
namespace {

TEST(pruned_probabilities_sum_to_one) {
  expect_sums_of_one(prune_by_entropy(Table(kneser_ney(4).bytes()), 0, 5000, kThreads));
}

}  // namespace
}  // namespace hashgram
