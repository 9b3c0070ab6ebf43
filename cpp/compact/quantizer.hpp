// Rounding logarithms to a codebook, in which the commonest have the lowest symbols.
#pragma once

#include <cmath>

#include "compact/image.hpp"

namespace hashgram::compact {

// Values fall in cells 1/256 wide, or wider once they pass 8. Each cell stands for the mean of its
// values, so one that dominates its cell, as those of rare n-grams do, stays nearly exact.
class Quantizer {
 public:
  void add(float log10) {
    const std::uint32_t cell = cell_of(log10);
    if (cell >= tallies_.size()) tallies_.resize(cell + 1, {});
    ++tallies_[cell].count;
    tallies_[cell].sum += magnitude(log10) & kWithinCell;
  }
  void add(const Quantizer& other);

  // After the last add().
  void build_codebook();
  [[nodiscard]] std::uint32_t symbol(float log10) const { return symbols_[cell_of(log10)]; }
  [[nodiscard]] std::span<const Weight> codebook() const { return codebook_; }
  [[nodiscard]] const Code& code() const { return code_; }

 private:
  static constexpr float kBias = 8;
  static constexpr unsigned kCellShift = 12;
  static constexpr std::uint32_t kWithinCell = (1U << kCellShift) - 1;

  // In integers, so that a mean does not depend on the order of its terms.
  struct Tally {
    std::uint64_t count;
    std::uint64_t sum;
  };

  static std::uint32_t magnitude(float log10) {
    return std::bit_cast<std::uint32_t>(std::fabs(log10) + kBias) -
           std::bit_cast<std::uint32_t>(kBias);
  }
  // The two zeros, which mean more than their value, have cells 0 and 1 to themselves.
  static std::uint32_t cell_of(float log10) {
    const std::uint32_t step = (magnitude(log10) >> kCellShift) + static_cast<unsigned>(log10 != 0);
    return 2 * step + static_cast<unsigned>(std::signbit(log10));
  }
  [[nodiscard]] float value_of(std::uint32_t cell) const;

  Array<Tally> tallies_;
  Array<std::uint32_t> symbols_;
  Array<Weight> codebook_;
  Code code_{};
};

}  // namespace hashgram::compact
