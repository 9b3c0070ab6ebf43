// Linear interpolation: the sum of λₙ·MLEₙ over the orders whose context was seen, divided by the
// sum of their weights. Those are always the lowest orders. So with Λₙ = λ₀ + … + λₙ, the result is
// exactly Pₙ = (λₙ·MLEₙ + Λₙ₋₁·Pₙ₋₁) / Λₙ, which a backoff model can store.
#include <numeric>

#include "smooth/interpolated.hpp"
#include "smooth/methods.hpp"

namespace hashgram {
namespace {

class Interpolation final : public Smoothing {
 public:
  explicit Interpolation(Parameters weights) : weights_(weights.begin(), weights.end()) {}

  void estimate(const Level& level, std::span<double> probability,
                std::span<double> backoff) const override {
    const double below = std::accumulate(weights_.begin(), weights_.begin() + level.order, 0.0);
    const double sum = below + weights_[level.order];
    const double own = sum > 0 ? weights_[level.order] / sum : 0;
    const double freed = sum > 0 ? below / sum : 0;
    interpolate(
        level, probability, backoff,
        [own](std::uint64_t count, const ContextStatistics& h) {
          return own * static_cast<double>(count) / h.total;
        },
        [freed](const ContextStatistics&) { return freed; });
  }

  [[nodiscard]] std::vector<double> parameters() const override { return weights_; }

 private:
  std::vector<double> weights_;
};

}  // namespace

// The parameters are the weight of the uniform distribution, and then one weight for each order.
std::unique_ptr<Smoothing> make_interpolation(Parameters parameters, const Statistics& statistics) {
  require_parameters(parameters, statistics.counts_of_counts.size() + 1);
  return std::make_unique<Interpolation>(parameters);
}

}  // namespace hashgram
