#include "cache/weights.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "cache/features.hpp"

namespace hashgram {
namespace {

constexpr float kLargestWeight = 1e3F;  // so that a product of weights stays finite

float left_after(std::size_t gap, float lifetime) {
  // Totals decay a step at a time and counts in leaps, so both must start from one rounded factor.
  const double step = static_cast<float>(std::exp(-1.0 / lifetime));
  const double left = std::pow(step, static_cast<double>(gap));
  // Subnormal products would be slow.
  return left < 1e-10 || gap >= kCacheWindow ? 0 : static_cast<float>(left);
}

}  // namespace

CacheWeights::CacheWeights(std::span<const float> lifetimes, std::span<const float> rows,
                           std::span<const std::uint16_t> word_kinds)
    : rows_(rows.size() / kCaches), word_kinds_(word_kinds.begin(), word_kinds.end()) {
  const auto is_lifetime = [](float value) { return value >= 1 && value <= kLongestLifetime; };
  const auto is_weight = [](float value) { return value >= 0 && value <= kLargestWeight; };
  if (lifetimes.size() != kCaches || !std::ranges::all_of(lifetimes, is_lifetime))
    throw std::invalid_argument("the caches' lifetimes are out of range");
  if (rows.size() % kCaches != 0 || !std::ranges::all_of(rows, is_weight))
    throw std::invalid_argument("the caches' weights are out of range");
  if (word_kinds.empty() || rows_.size() > kMostCacheRows ||
      rows_.size() < kWordRows + kRowsPerKind * (std::ranges::max(word_kinds) + std::size_t{1}))
    throw std::invalid_argument("the caches' weights do not fit the kinds of words");

  std::memcpy(rows_.data(), rows.data(), rows.size_bytes());
  for (std::size_t cache = 0; cache < kCaches; ++cache) {
    for (std::size_t gap = 0; gap < 256; ++gap) {
      short_decay_[gap].set(cache, left_after(gap, lifetimes[cache]));
      long_decay_[gap].set(cache, left_after(gap << 8, lifetimes[cache]));
    }
  }
}

}  // namespace hashgram
