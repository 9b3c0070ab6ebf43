// Pieces of a softmax, written so that loops over them vectorize.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>

namespace hashgram {

// Gives e^x for x <= 0, with a relative error of about 2e-7. Below -87, and for NaN, it gives 0.
inline float exp_of_negative(float x) {
  constexpr float kRounder = 0x1.8p23F;  // adding this leaves a whole number in the low bits
  const float shifted = x * 1.44269504F + kRounder;
  const float n = shifted - kRounder;
  const float r = x - n * 0.693359375F + n * 2.12194440e-4F;  // ln 2 in two parts
  const float series =
      1 +
      r * (1 + r * (0.5F + r * (1 / 6.0F + r * (1 / 24.0F + r * (1 / 120.0F + r * (1 / 720.0F))))));
  const std::uint32_t bits =
      std::bit_cast<std::uint32_t>(series) + (std::bit_cast<std::uint32_t>(shifted) << 23);
  return std::bit_cast<float>(bits & (0 - static_cast<std::uint32_t>(x > -87)));
}

// Gives the highest value, or -inf if there is none. It compares integers, because the compiler may
// not reorder comparisons of floats.
inline float highest_of(std::span<const float> values) {
  const auto ordered = [](std::int32_t bits) { return bits ^ (bits >> 31 & 0x7FFFFFFF); };
  std::int32_t highest =
      ordered(std::bit_cast<std::int32_t>(-std::numeric_limits<float>::infinity()));
  for (const float value : values)
    highest = std::max(highest, ordered(std::bit_cast<std::int32_t>(value)));
  return std::bit_cast<float>(ordered(highest));
}

}  // namespace hashgram
