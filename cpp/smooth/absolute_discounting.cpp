// Absolute discounting: every seen n-gram gives up the same count d, between 0 and 1.
#include "smooth/interpolated.hpp"
#include "smooth/methods.hpp"

namespace hashgram {
namespace {

class AbsoluteDiscounting final : public Smoothing {
 public:
  explicit AbsoluteDiscounting(double d) : d_(d) {}

  void estimate(const Level& level, std::span<double> probability,
                std::span<double> backoff) const override {
    interpolate(
        level, probability, backoff,
        [d = d_](std::uint64_t count, const ContextStatistics& h) {
          return (static_cast<double>(count) - d) / h.total;
        },
        [d = d_](const ContextStatistics& h) { return d * h.types() / h.total; });
  }

  [[nodiscard]] std::vector<double> parameters() const override { return {d_}; }

 private:
  double d_;
};

}  // namespace

std::unique_ptr<Smoothing> make_absolute_discounting(Parameters parameters,
                                                     const Statistics& /*unused*/) {
  require_parameters(parameters, 1);
  return std::make_unique<AbsoluteDiscounting>(parameters[0]);
}

}  // namespace hashgram
