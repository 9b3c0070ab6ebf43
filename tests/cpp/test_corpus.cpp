#include "support.hpp"
#include "table/table.hpp"

namespace hashgram {
namespace {

TEST(a_cap_keeps_the_same_words_in_little_memory) {
  const auto capped = [](std::uint64_t memory) {
    VocabularyRule rule;
    rule.most_frequent = 100;
    rule.memory = memory;
    rule.threads = kThreads;
    return build(options_for(2, 2000, Product::kCounts), "", {}, 0, rule);
  };
  const Pages whole = capped(UINT64_MAX);
  expect(Table(whole.bytes()).spec().words == 103);
  expect(std::ranges::equal(whole.bytes(), capped(20'000).bytes()));
}

}  // namespace
}  // namespace hashgram
