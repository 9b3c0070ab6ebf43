#include "ctc/frames.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "platform/cpu.hpp"
#include "platform/exp.hpp"
#include "platform/parallel.hpp"

namespace hashgram::ctc {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

[[noreturn]] void refuse_frame(std::size_t frame, const std::string& cause) {
  throw std::invalid_argument("frame " + std::to_string(frame) + " of the logits " + cause);
}

// Returns the first row that has NaN, +inf or nothing but -inf, or else the number of rows.
std::size_t first_unusable_row(const Logits& logits) {
  std::size_t frame = 0;
  dispatch([&](auto) {
    for (; frame < logits.frames; ++frame) {
      std::uint32_t flags = 0;
      for (const float value : logits.row(frame))
        flags |= (value < kInfinity ? 0U : 2U) | (value > -kInfinity ? 1U : 0U);
      if (flags != 1) return;
      if (frame % 4096 == 4095) poll_interrupt();
    }
  });
  return frame;
}

}  // namespace

bool inspect_logits(const Logits& logits, std::size_t first_frame) {
  const std::string no_label = "gives no label any probability; if it is padding, cut it off";
  if (const std::size_t frame = first_unusable_row(logits); frame < logits.frames) {
    for (const float value : logits.row(frame)) {
      if (std::isnan(value)) refuse_frame(first_frame + frame, "holds NaN");
      if (value > 0) refuse_frame(first_frame + frame, "holds +inf");
    }
    refuse_frame(first_frame + frame, no_label);
  }

  constexpr double kTolerance = 0.02;  // enough for probabilities that were rounded to bfloat16
  std::size_t empty_rows = 0;
  std::size_t first_empty = 0;
  for (std::size_t frame = 0; frame < logits.frames; ++frame) {
    const auto row = logits.row(frame);
    if (std::ranges::any_of(row, [](float value) { return value < 0; })) return false;
    const double sum = std::reduce(row.begin(), row.end(), 0.0);
    if (sum != 0 && std::abs(sum - 1) > kTolerance) return false;
    if (sum == 0 && empty_rows++ == 0) first_empty = frame;
    if (frame % 4096 == 4095) poll_interrupt();
  }
  if (empty_rows == logits.frames) return false;
  if (empty_rows > 0) refuse_frame(first_frame + first_empty, no_label);
  return true;
}

std::span<const Emission> FrameReader::read(std::span<const float> row, bool probabilities,
                                            double min_logp) {
  const std::size_t width = row.size();
  if (probabilities) {
    std::ranges::transform(row, logarithms_.room_for(width), [](float p) { return std::log(p); });
    row = {logarithms_.data(), width};
  }
  Emission* emissions = emissions_.room_for(width);
  std::uint32_t* chosen = chosen_.room_for(width + 8);
  std::size_t count = 0;
  dispatch([&]<class Simd>(Simd) {
    const float* __restrict values = row.data();
    const float highest = highest_of(row);
    // Integers can be added in any order, so this vectorizes and every processor gets the same sum.
    constexpr float kUnit = 0x1p30F;
    std::int64_t units = 0;
    for (std::size_t i = 0; i < width; ++i) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and lround is slow.
      units += static_cast<std::int32_t>(exp_of_negative(values[i] - highest) * kUnit + 0.5F);
    }
    const double log_sum = std::log(static_cast<double>(units) / kUnit);

    const auto least = static_cast<float>(std::clamp(min_logp + log_sum, -1e30, 0.0));
    for (std::size_t i = 0; i < width; ++i) chosen[i] = values[i] - highest >= least ? 1 : 0;
    std::fill_n(chosen + width, 8, 0);
    for (std::size_t first = 0; first < width; first += 64) {
      std::uint64_t mask = 0;
      for (std::size_t i = first; i < std::min(width, first + 64); i += 8)
        mask |= std::uint64_t{Simd::equal_lanes(chosen + i, 1)} << (i - first);
      for (; mask != 0; mask &= mask - 1) {
        const auto label = static_cast<LabelId>(first + std::countr_zero(mask));
        emissions[count] = {label, static_cast<double>(values[label]) - highest - log_sum};
        ++count;
      }
    }
  });
  std::ranges::sort(emissions, emissions + count, {},
                    [](const Emission& each) { return std::pair(-each.logp, each.label); });
  return {emissions, count};
}

}  // namespace hashgram::ctc
