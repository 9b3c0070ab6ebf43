// Quantizes logarithms to a codebook, in which the commonest values have the lowest symbols.
#pragma once

#include <cmath>

#include "compact/image.hpp"

namespace hashgram::compact {

// Values fall into cells that are 1/256 wide, or wider beyond a magnitude of 8. A cell is
// represented by the mean of its values. So a value that dominates its cell stays nearly exact, as
// those of rare n-grams do.
class Quantizer {
 public:
  void add(float log10) {
    const std::uint32_t cell = cell_of(log10);
    if (cell >= tallies_.size()) tallies_.resize(cell + 1, {});
    ++tallies_[cell].count;
    tallies_[cell].sum += magnitude(log10) & kWithinCell;
  }
  void add(const Quantizer& other);

  // Call this after the last add(), and before the three calls below.
  void build_codebook();
  [[nodiscard]] std::uint32_t symbol(float log10) const { return symbols_[cell_of(log10)]; }
  [[nodiscard]] std::span<const Weight> codebook() const { return codebook_; }
  [[nodiscard]] const Code& code() const { return code_; }

 private:
  static constexpr float kBias = 8;
  static constexpr unsigned kCellShift = 12;
  static constexpr std::uint32_t kWithinCell = (1U << kCellShift) - 1;

  // The sum is an integer, so that a mean does not depend on the order of its terms.
  struct Tally {
    std::uint64_t count;
    std::uint64_t sum;
  };

  static std::uint32_t magnitude(float log10) {
    return std::bit_cast<std::uint32_t>(std::fabs(log10) + kBias) -
           std::bit_cast<std::uint32_t>(kBias);
  }
  // +0 and -0 have cells 0 and 1 to themselves, because the sign of a zero backoff has a meaning.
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
