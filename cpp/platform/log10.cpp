#include "platform/log10.hpp"

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

#include "platform/cpu.hpp"

namespace hashgram {

void log10_all(std::span<const double> values, float* out) {
  using std::bit_cast;
  constexpr auto kLowest = bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  constexpr auto kOne = bit_cast<std::uint64_t>(1.0);
  static constexpr double kTwoTo52 = 0x1p52;
  dispatch([values, out](auto) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      // value = m · 2^e with m near 1, and ln m = 2·atanh((m − 1) / (m + 1)).
      const std::uint64_t shifted = bit_cast<std::uint64_t>(values[i]) + (kOne - kLowest);
      const double e =
          bit_cast<double>(shifted >> 52 | bit_cast<std::uint64_t>(kTwoTo52)) - (kTwoTo52 + 1023);
      const auto m = bit_cast<double>((shifted & ((std::uint64_t{1} << 52) - 1)) + kLowest);
      const double s = (m - 1) / (m + 1);
      const double z = s * s;
      const double ln =
          2 * s *
          (1 + z * (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7 + z * (1.0 / 9 + z * (1.0 / 11))))));
      const auto log10 = static_cast<float>((ln + e * std::numbers::ln2) * std::numbers::log10e);
      out[i] = log10 < -307.9F ? -std::numeric_limits<float>::infinity() : log10;
    }
  });
}

}  // namespace hashgram
