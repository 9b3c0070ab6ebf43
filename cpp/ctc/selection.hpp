#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace hashgram::ctc {

struct Cut {
  double score;
  std::size_t ties;  // how many of the highest have exactly that score
};

// Finds the nth highest of some finite scores, counted from 1, and overwrites them. A histogram
// first narrows them to a few, since std::nth_element mispredicts a branch for every other score.
inline Cut nth_highest(std::span<double> scores, std::size_t n) {
  constexpr unsigned kBins = 64;
  double lowest = scores[0];
  double highest = scores[0];
  for (const double score : scores) {
    lowest = std::min(lowest, score);
    highest = std::max(highest, score);
  }
  const double scale = (kBins - 1) / std::max(highest - lowest, 1e-9);
  const auto bin_of = [&](double score) { return static_cast<int>((highest - score) * scale); };
  std::array<std::uint32_t, kBins> counts{};
  for (const double score : scores) ++counts[bin_of(score)];
  int bin = 0;
  while (n > counts[bin]) n -= counts[bin++];

  std::size_t size = 0;
  for (const double score : scores) {
    scores[size] = score;
    size += bin_of(score) == bin ? 1 : 0;
  }
  const auto nth = scores.begin() + static_cast<std::ptrdiff_t>(n - 1);
  std::nth_element(scores.begin(), nth, scores.begin() + static_cast<std::ptrdiff_t>(size),
                   std::greater());
  return {*nth, static_cast<std::size_t>(std::count(scores.begin(), nth + 1, *nth))};
}

}  // namespace hashgram::ctc
