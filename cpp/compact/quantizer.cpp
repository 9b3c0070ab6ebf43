#include "compact/quantizer.hpp"

#include <algorithm>

namespace hashgram::compact {

void Quantizer::add(const Quantizer& other) {
  tallies_.resize(std::max(tallies_.size(), other.tallies_.size()), {});
  for (std::size_t cell = 0; cell < other.tallies_.size(); ++cell) {
    tallies_[cell].count += other.tallies_[cell].count;
    tallies_[cell].sum += other.tallies_[cell].sum;
  }
}

float Quantizer::value_of(std::uint32_t cell) const {
  float value = 0;
  if (cell >= 2) {
    const auto [count, sum] = tallies_[cell];
    const auto mean = static_cast<std::uint32_t>((sum + count / 2) / count);
    const std::uint32_t bits = ((cell / 2 - 1) << kCellShift) + mean;
    // The value must not round to zero, because -0 would say that the n-gram is not a context.
    value =
        std::max(std::bit_cast<float>(bits + std::bit_cast<std::uint32_t>(kBias)) - kBias, 1e-9F);
  }
  return cell % 2 == 1 ? -value : value;
}

void Quantizer::build_codebook() {
  Array<std::uint32_t> cells;
  for (std::uint32_t cell = 0; cell < tallies_.size(); ++cell) {
    if (tallies_[cell].count > 0) cells.push_back(cell);
  }
  std::ranges::sort(cells, {}, [&](std::uint32_t c) { return std::pair(~tallies_[c].count, c); });
  symbols_.assign(tallies_.size(), 0);
  Array<std::uint64_t> histogram;
  for (const std::uint32_t cell : cells) {
    symbols_[cell] = static_cast<std::uint32_t>(codebook_.size());
    const float log10 = value_of(cell);
    codebook_.push_back({log10, static_cast<float>(std::pow(10.0, log10))});
    histogram.push_back(tallies_[cell].count);
  }
  if (codebook_.empty()) codebook_.push_back({0, 1});
  code_ = Code::fitting(histogram);
}

}  // namespace hashgram::compact
