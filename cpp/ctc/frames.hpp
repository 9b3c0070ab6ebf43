// Turns an acoustic model's output into the likely labels of each frame.
#pragma once

#include <span>

#include "ctc/labels.hpp"

namespace hashgram::ctc {

// A row for each frame, and a column for each label.
struct Logits {
  const float* values;
  std::size_t frames;
  std::size_t width;

  [[nodiscard]] std::span<const float> row(std::size_t frame) const {
    return {values + frame * width, width};
  }
};

// Tells whether the rows are probabilities, rather than logits or log-probabilities. Throws
// std::invalid_argument for NaN, +inf and a row that rules out every label. Its messages count
// frames from `first_frame`.
bool inspect_logits(const Logits& logits, std::size_t first_frame);

struct Emission {
  LabelId label;
  double logp;
};

class FrameReader {
 public:
  // Normalises a row. Gives its likeliest label and the others that reach `min_logp`, best first.
  // The result is valid until the next call.
  std::span<const Emission> read(std::span<const float> row, bool probabilities, double min_logp);

 private:
  Array<Emission> emissions_;
  Array<std::uint32_t> chosen_;
  Array<float> logarithms_;
};

}  // namespace hashgram::ctc
