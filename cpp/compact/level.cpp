#include "compact/level.hpp"

#include "platform/log10.hpp"

namespace hashgram::compact {

void Level::add_backing_off(std::span<const float> backed_off,
                            std::span<Weight> probabilities) const {
  if (header_.interpolates == 0) return;
  Array<double> linear(probabilities.size());
  Array<float> log10(probabilities.size());
  for (std::size_t i = 0; i < linear.size(); ++i)
    linear[i] = probabilities[i].linear += backed_off[i];
  log10_all(linear, log10.data());
  for (std::size_t i = 0; i < linear.size(); ++i) probabilities[i].log10 = log10[i];
}

void Level::take_logarithms(std::span<Ngram* const> ngrams) const {
  if (header_.interpolates == 0) return;
  std::array<double, kSearches> linear;
  std::array<float, kSearches> log10;
  for (std::size_t first = 0; first < ngrams.size(); first += kSearches) {
    const std::size_t count = std::min(kSearches, ngrams.size() - first);
    for (std::size_t i = 0; i < count; ++i) linear[i] = ngrams[first + i]->probability.linear;
    log10_all({linear.data(), count}, log10.data());
    for (std::size_t i = 0; i < count; ++i) ngrams[first + i]->probability.log10 = log10[i];
  }
}

}  // namespace hashgram::compact
