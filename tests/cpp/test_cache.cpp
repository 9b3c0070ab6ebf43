#include <cmath>
#include <numeric>
#include <random>

#include "cache/caches.hpp"
#include "support.hpp"

namespace hashgram {
namespace {

TEST(caches_sum_to_one_however_the_text_is_divided) {
  constexpr WordId kWords = 500;
  constexpr std::int64_t kTokens = 140'000;  // more than the history holds
  const CacheWeights weights(std::vector(kCaches, 300.0F), std::vector(533 * kCaches, 0.6F),
                             std::vector<std::uint16_t>(kWords));
  std::mt19937 random(1);
  std::vector<WordId> ids(kTokens);
  for (WordId& id : ids) id = 1 + random() % (1 + random() % (kWords - 1));
  const std::vector<double> uniform(kTokens, -std::log10(kWords));
  const std::vector<std::uint8_t> lengths(kTokens);
  const ScoredText text{uniform, lengths, ids};
  const std::vector<std::int64_t> offsets{0, 0, 5, 8500, kTokens};
  std::vector<double> whole(kTokens);
  score_with_caches(weights, text, offsets, kThreads, whole.data());

  CacheState state(weights);
  std::vector<double> log10(kTokens);
  for (std::size_t first = 8500, size = 1; first < kTokens; first += size, size *= 3)
    state.read(text.part(first, std::min<std::size_t>(first + size, kTokens)), &log10[first]);
  expect(std::equal(log10.begin() + 8500, log10.end(), whole.begin() + 8500));
  std::vector<double> next(kWords, 1.0 / kWords);
  CacheState(state).mix(next);
  expect(std::abs(std::reduce(next.begin(), next.end()) - 1) < 1e-4);
  const auto gradient = cache_gradient(weights, text.part(0, 8500), std::span(offsets).first(4));
  expect(std::reduce(gradient.begin(), gradient.end()) != 0);
}

}  // namespace
}  // namespace hashgram
