// Interpolated modified Kneser-Ney (Chen and Goodman, 1998). The lower orders are given
// continuation counts.
#include <algorithm>

#include "smooth/interpolated.hpp"
#include "smooth/methods.hpp"

namespace hashgram {
namespace {

using Discounts = std::array<double, 4>;  // for counts of 0, 1, 2, and 3 or more

Discounts estimate_discounts(const CountsOfCounts& counts, const Discounts& fallback) {
  const auto t = [&](unsigned k) { return static_cast<double>(counts[k]); };
  if (t(1) == 0 || t(2) == 0 || t(3) == 0) return fallback;
  const double y = t(1) / (t(1) + 2 * t(2));
  Discounts discounts{};
  for (unsigned k = 1; k <= 3; ++k) {
    discounts[k] = k - (k + 1) * y * t(k + 1) / t(k);
    if (discounts[k] <= 0 || discounts[k] > k) return fallback;
  }
  return discounts;
}

class KneserNey final : public Smoothing {
 public:
  explicit KneserNey(std::vector<Discounts> discounts) : discounts_(std::move(discounts)) {}

  void estimate(const Level& level, std::span<double> probability,
                std::span<double> backoff) const override {
    const Discounts d = discounts_[level.order - 1];
    interpolate(
        level, probability, backoff,
        [&](std::uint64_t count, const ContextStatistics& h) {
          return (static_cast<double>(count) - d[std::min<std::uint64_t>(count, 3)]) / h.total;
        },
        [&](const ContextStatistics& h) {
          return (d[1] * h.singletons() + d[2] * h.with_count[2] + d[3] * h.with_count[3]) /
                 h.total;
        });
  }

  [[nodiscard]] std::vector<double> parameters() const override {
    std::vector<double> all;
    for (const Discounts& d : discounts_) all.insert(all.end(), d.begin() + 1, d.end());
    return all;
  }

 private:
  std::vector<Discounts> discounts_;
};

}  // namespace

// The first three parameters are fallback discounts, for orders whose counts give no valid ones.
// Three more for each order may follow, and then those are used instead of estimates.
std::unique_ptr<Smoothing> make_kneser_ney(Parameters parameters, const Statistics& statistics) {
  const std::size_t orders = statistics.counts_of_counts.size();
  const bool given = parameters.size() > 3;
  require_parameters(parameters, given ? 3 + 3 * orders : 3);
  const auto triple = [&](std::size_t i) {
    return Discounts{0, parameters[3 * i], parameters[3 * i + 1], parameters[3 * i + 2]};
  };
  std::vector<Discounts> discounts(orders);
  for (std::size_t n = 0; n < orders; ++n) {
    discounts[n] =
        given ? triple(n + 1) : estimate_discounts(statistics.counts_of_counts[n], triple(0));
  }
  return std::make_unique<KneserNey>(std::move(discounts));
}

}  // namespace hashgram
