#pragma once

#include <algorithm>
#include <cmath>

#include "model/values.hpp"

namespace hashgram {

// Quantizing a compact model can lift a probability just above 1, which other toolkits refuse.
inline float without_rounding_excess(float log10) {
  constexpr float kLargestExcess = 0.02F;
  return log10 > 0 && log10 < kLargestExcess ? 0 : log10;
}

// An ARPA file has -99 for the logarithm of 0.
inline Values as_arpa_values(Values values) {
  const auto finite = [](float value) {
    return std::isinf(value) ? std::copysign(99.0F, value) : value;
  };
  return {finite(without_rounding_excess(values.log10)), finite(values.log10_backoff)};
}

}  // namespace hashgram
