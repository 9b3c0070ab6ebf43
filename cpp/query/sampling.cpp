#include "query/sampling.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "model/falling_rank.hpp"
#include "platform/cpu.hpp"
#include "platform/exp.hpp"
#include "platform/memory.hpp"

namespace hashgram {
namespace {

// Weights are added up in blocks, so that a draw has to walk through only one of them.
constexpr std::size_t kWeightBlock = 256;

// Gives the index at which the running sum passes `target`, which it reduces by the weights before
// that index. If rounding keeps the sum below the target, the last index with any weight is given.
template <class Weight>
std::size_t walk_to(double& target, std::span<const Weight> weights) {
  std::size_t last = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (target < weights[i]) return i;
    if (weights[i] > 0) last = i;
    target -= weights[i];
  }
  target = std::numeric_limits<double>::infinity();
  return last;
}

// Ties keep their order. This is a radix sort, because `top_p` often leaves thousands of words.
void sort_best_first(std::span<const float> row, Array<std::uint32_t>& indices) {
  Array<std::uint32_t> sorted(indices.size());
  for (unsigned shift = 0; shift < 32; shift += 8) {
    const auto digit = [&](std::uint32_t i) { return falling_rank(row[i]) >> shift & 0xFF; };
    std::array<std::uint32_t, 256> starts{};
    for (const std::uint32_t i : indices) ++starts[digit(i)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const std::uint32_t i : indices) sorted[starts[digit(i)]++] = i;
    std::swap(indices, sorted);
  }
}

// Gives the indices of the heaviest weights, best first: at least `count` of them, or enough to
// have `mass`, whichever are fewer. A histogram tells which to take, so only those are sorted.
Array<std::uint32_t> heaviest(std::span<const float> row, std::span<const float> weights,
                              std::size_t count, double mass) {
  constexpr unsigned kShift = 21;
  constexpr std::uint32_t kBins = (std::bit_cast<std::uint32_t>(1.0F) >> kShift) + 1;
  const auto bin_of = [](float weight) { return std::bit_cast<std::uint32_t>(weight) >> kShift; };
  // Neighbours often fall in the same bin, and separate counters keep them from waiting on each
  // other.
  std::array<std::array<std::uint32_t, 4>, kBins> counts{};
  for (std::size_t i = 0; i < weights.size(); ++i) ++counts[bin_of(weights[i])][i % 4];
  std::uint32_t lowest = kBins;
  for (double taken = 0, least_mass = 0;
       lowest > 1 && taken < static_cast<double>(count) && least_mass < mass;) {
    --lowest;
    const double size = std::reduce(counts[lowest].begin(), counts[lowest].end(), 0.0);
    taken += size;
    least_mass += size * std::bit_cast<float>(lowest << kShift);
  }
  // Each weight is at most a quarter above its bin's floor, so `least_mass` may have gone too far.
  std::array<double, kBins> masses{};
  Array<std::uint32_t> indices;
  for (std::uint32_t i = 0; i < weights.size(); ++i) {
    if (bin_of(weights[i]) < lowest) continue;
    indices.push_back(i);
    masses[bin_of(weights[i])] += weights[i];
  }
  std::uint32_t needed = kBins;
  while (needed > lowest && mass > 0) mass -= masses[--needed];
  indices.resize(std::remove_if(indices.begin(), indices.end(),
                                [&](std::uint32_t i) { return bin_of(weights[i]) < needed; }) -
                 indices.begin());
  sort_best_first(row, indices);
  indices.resize(std::min(count, indices.size()));
  return indices;
}

}  // namespace

std::optional<std::size_t> draw(std::span<const float> row, const Sampling& sampling,
                                double uniform) {
  float highest = 0;
  dispatch([&](auto) { highest = highest_of(row); });
  if (!std::isfinite(highest)) return {};
  if (sampling.temperature == 0) return std::ranges::find(row, highest) - row.begin();

  thread_local Array<float> weights;
  weights.resize(round_up(row.size(), kWeightBlock));
  std::fill(weights.begin() + row.size(), weights.end(), 0);
  Array<double> blocks(weights.size() / kWeightBlock);
  dispatch([&](auto) {
    const auto sharpness = static_cast<float>(std::min(1 / sampling.temperature, 1e30));
    const float* __restrict values = row.data();
    float* __restrict out = weights.data();
    const float top = highest;
    for (std::size_t i = 0, size = row.size(); i < size; ++i)
      out[i] = exp_of_negative((values[i] - top) * sharpness);
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      std::array<float, 32> lanes{};
      for (std::size_t i = 0; i < kWeightBlock; i += lanes.size()) {
        for (std::size_t lane = 0; lane < lanes.size(); ++lane)
          lanes[lane] += out[block * kWeightBlock + i + lane];
      }
      blocks[block] = std::reduce(lanes.begin(), lanes.end(), 0.0);
    }
  });
  double total = std::accumulate(blocks.begin(), blocks.end(), 0.0);

  if (!sampling.top_k && !sampling.top_p) {
    double target = uniform * total;
    const std::size_t first = kWeightBlock * walk_to<double>(target, blocks);
    return first + walk_to<float>(target, {&weights[first], kWeightBlock});
  }

  const double share = sampling.top_p.value_or(1);
  const Array<std::uint32_t> indices =
      heaviest(row, weights, sampling.top_k.value_or(row.size()),
               sampling.top_k ? std::numeric_limits<double>::infinity() : share * total);
  Array<float> chosen;
  for (const std::uint32_t index : indices) chosen.push_back(weights[index]);
  if (sampling.top_k) total = std::accumulate(chosen.begin(), chosen.end(), 0.0);
  double kept = 0;
  std::size_t count = 0;
  while (count < chosen.size() && (count == 0 || kept < share * total)) kept += chosen[count++];
  double target = uniform * kept;
  return indices[walk_to<float>(target, {chosen.data(), count})];
}

}  // namespace hashgram
