#include <random>
#include <set>

#include "support.hpp"
#include "table/placement.hpp"
#include "table/scorer.hpp"

namespace hashgram {
namespace {

TEST(probabilities_sum_to_one) { expect_sums_of_one(kneser_ney(4)); }

TEST(table_keys_stay_exact_with_the_largest_vocabulary) {
  std::mt19937 random(4);
  std::set<std::pair<Node, WordId>> stored;
  while (stored.size() < 20'000)
    stored.emplace(random() % 50'000, kMaxWords - 1 - random() % 40 * 1'000'000);
  std::vector<Node> suffixes;
  std::vector<WordId> words;
  for (const auto& [suffix, word] : stored) suffixes.push_back(suffix), words.push_back(word);
  const std::vector<float> values(stored.size());
  Segment segment{};
  size_segment(segment, stored.size(), kLanes, 50'000, kMaxWords);
  std::vector<Bucket> buckets(segment.buckets);
  std::vector<Node> nodes(stored.size());
  place_ngrams(segment, kLanes, {suffixes, words, values, values}, buckets, nodes);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    expect(find_node<Portable>(segment, buckets.data(), kLanes, suffixes[i], words[i]) == nodes[i]);
    const Node other = (suffixes[i] + 8) % 50'000;
    expect((find_node<Portable>(segment, buckets.data(), kLanes, other, words[i]) != kNoNode) ==
           stored.contains({other, words[i]}));
  }
}

}  // namespace
}  // namespace hashgram
