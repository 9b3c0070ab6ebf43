#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace hashgram {

struct Sampling {
  double temperature = 1;  // 0 takes the likeliest
  std::optional<std::size_t> top_k;
  std::optional<double> top_p;
};

// Draws an index from natural logarithms of weights, given a uniform number from [0, 1). Of equal
// weights, the lower index ranks first. Gives nothing if no index has any weight.
std::optional<std::size_t> draw(std::span<const float> row, const Sampling& sampling,
                                double uniform);

}  // namespace hashgram
