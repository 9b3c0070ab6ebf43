#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "platform/memory.hpp"

namespace hashgram {

// A row of numbers, described as another row plus a constant, with a few values changed.
struct RowSketch {
  struct Change {
    std::uint32_t column;
    float value;
  };

  std::span<const float> base;
  float shift = 0;
  float instead_of_nan = NAN;  // the value of each column where `base` has NaN
  Array<Change> changes;       // a later one overrides an earlier one

  void write(float* row) const;
  // Does the same, but keeps the row out of the cache. That is faster if many rows follow.
  void stream(float* row) const;
};

}  // namespace hashgram
