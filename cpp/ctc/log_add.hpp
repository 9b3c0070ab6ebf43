#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace hashgram::ctc {

inline constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// Adds probabilities that are given as natural logarithms, to within 1e-8. The search does little
// else, and this is several times as fast as the library's exp and log1p.
class LogAdder {
 public:
  // Fits a cubic to ln(1 + e^-gap) on each interval, by its values and slopes at the ends.
  LogAdder() {
    const auto value = [](unsigned i) { return std::log1p(std::exp(-(i / kSteps))); };
    const auto slope = [](unsigned i) { return -1 / (1 + std::exp(i / kSteps)) / kSteps; };
    for (unsigned i = 0; i < kIntervals; ++i) {
      const double rise = value(i + 1) - value(i);
      cubics_[i] = {value(i), slope(i), 3 * rise - 2 * slope(i) - slope(i + 1),
                    slope(i) + slope(i + 1) - 2 * rise};
    }
  }

  double operator()(double a, double b) const {
    const double gap = std::abs(a - b) * kSteps;  // NaN if both are impossible
    const double place = gap < kIntervals ? gap : kIntervals;
    const auto interval = static_cast<int>(place);
    const double x = place - interval;
    const auto& c = cubics_[interval];
    return std::max(a, b) + ((c[0] + x * c[1]) + x * x * (c[2] + x * c[3]));
  }

 private:
  static constexpr double kSteps = 16;  // intervals for each unit of the gap
  static constexpr unsigned kIntervals = 20 * 16;

  std::array<std::array<double, 4>, kIntervals + 1> cubics_{};
};

}  // namespace hashgram::ctc
