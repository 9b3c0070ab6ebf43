#pragma once

#include <bit>
#include <cstdint>

namespace hashgram {

// Returns an integer that rises as the value falls. Unlike floats, these can be sorted even if a
// damaged file holds NaN.
inline std::uint32_t falling_rank(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value + 0.0F);
  return (bits >> 31) != 0 ? bits : bits ^ 0x7FFFFFFF;
}

}  // namespace hashgram
