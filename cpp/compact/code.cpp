#include "compact/code.hpp"

#include <algorithm>
#include <numeric>

namespace hashgram::compact {

Code Code::fitting(std::span<const std::uint64_t> histogram) {
  while (!histogram.empty() && histogram.back() == 0)
    histogram = histogram.first(histogram.size() - 1);
  const auto end = static_cast<std::uint32_t>(histogram.size());
  Array<std::uint64_t> from(end + 1, 0);  // from[k] counts the numbers that are k or more
  std::partial_sum(histogram.rbegin(), histogram.rend(), std::reverse_iterator(from.end() - 1));

  Code best{};
  std::uint64_t least = UINT64_MAX;
  const std::uint32_t choices = std::bit_width(end) + 1;
  for (std::uint32_t choice = 0; choice < choices * choices * choices; ++choice) {
    Code code{{choice / choices / choices, choice / choices % choices, choice % choices, 0}, {}};
    std::uint64_t bits = 0;
    for (unsigned kind = 0; kind < 3; ++kind) {
      code.firsts[kind + 1] = std::min(end, code.firsts[kind] + (1U << code.widths[kind]));
      bits += code.widths[kind] * (from[code.firsts[kind]] - from[code.firsts[kind + 1]]);
    }
    code.widths[3] = std::bit_width(std::max(end - code.firsts[3], 1U) - 1);
    bits += code.widths[3] * from[code.firsts[3]];
    if (bits < least) best = code, least = bits;
  }
  best.firsts[1] = std::max(best.firsts[1], 1U);  // for the zeros that fill the last block
  best.firsts[2] = std::max(best.firsts[2], 1U);
  best.firsts[3] = std::max(best.firsts[3], 1U);
  return best;
}

Planes Code::write(const std::array<std::uint32_t, kBlock>& numbers, BitWriter& out) const {
  Planes planes{};
  BitWriter writer = out;  // a copy stays in registers
  for (unsigned i = 0; i < kBlock; ++i) {
    const std::uint32_t number = numbers[i];
    const auto reaches = [&](unsigned kind) {
      return static_cast<unsigned>(number >= firsts[kind]);
    };
    const std::uint64_t kind = reaches(1) + reaches(2) + reaches(3);
    planes.low |= (kind & 1) << i;
    planes.high |= (kind >> 1) << i;
    writer.write(number - firsts[kind], widths[kind]);
  }
  out = writer;
  return planes;
}

}  // namespace hashgram::compact
