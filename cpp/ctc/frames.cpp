#include "ctc/frames.hpp"

#include <cmath>
#include <stdexcept>

#include "platform/cpu.hpp"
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

std::size_t unpadded_frames(const Logits& logits) {
  std::size_t frames = logits.frames;
  for (; frames > 0 && logits.width > 1; --frames) {
    const auto row = logits.row(frames - 1);
    if (!std::ranges::all_of(row, [&](float x) { return x == row[0] && x < kInfinity; })) break;
  }
  return frames;
}

bool inspect_logits(const Logits& logits, std::size_t first_frame) {
  const std::string no_label = "gives no label any probability; if it is padding, cut it off";
  if (const std::size_t frame = first_unusable_row(logits); frame < logits.frames) {
    for (const float value : logits.row(frame)) {
      if (std::isnan(value)) refuse_frame(first_frame + frame, "holds NaN");
      if (value > 0) refuse_frame(first_frame + frame, "holds +inf");
    }
    refuse_frame(first_frame + frame, no_label);
  }

  // Rows need not sum to 1: they may have been rounded, or cut to their likeliest labels.
  constexpr float kRoundedOne = 1.01F;
  std::size_t empty_rows = 0;
  std::size_t first_empty = 0;
  for (std::size_t frame = 0; frame < logits.frames; ++frame) {
    const auto row = logits.row(frame);
    if (std::ranges::any_of(row, [](float value) { return value < 0 || value > kRoundedOne; }))
      return false;
    if (highest_of(row) == 0 && empty_rows++ == 0) first_empty = frame;
    if (frame % 4096 == 4095) poll_interrupt();
  }
  if (empty_rows == logits.frames) return false;
  if (empty_rows > 0) refuse_frame(first_frame + first_empty, no_label);
  return true;
}

}  // namespace hashgram::ctc
