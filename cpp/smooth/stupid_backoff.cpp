// Stupid backoff (Brants et al., 2007). A score is a ratio of counts, multiplied by α for each word
// of context that is dropped.
#include <algorithm>
#include <cmath>

#include "smooth/methods.hpp"

namespace hashgram {
namespace {

class StupidBackoff final : public Smoothing {
 public:
  explicit StupidBackoff(double alpha) : alpha_(alpha) {}

  void estimate(const Level& level, std::span<double> probability,
                std::span<double> backoff) const override {
    // α also applies to unseen contexts, so it is kept in the rule instead of the backoffs.
    std::ranges::fill(backoff, 1);
    for (std::size_t i = 0; i < level.count.size(); ++i) {
      const double count = level.count[i] > 0 ? static_cast<double>(level.count[i]) : alpha_;
      probability[i] = count / level.contexts[level.context[i]].total;
    }
  }

  [[nodiscard]] Rule rule() const override {
    return {Rule::Kind::kFixedPenalty, static_cast<float>(std::log10(alpha_))};
  }
  [[nodiscard]] std::vector<double> parameters() const override { return {alpha_}; }

 private:
  double alpha_;
};

}  // namespace

std::unique_ptr<Smoothing> make_stupid_backoff(Parameters parameters,
                                               const Statistics& /*unused*/) {
  require_parameters(parameters, 1);
  return std::make_unique<StupidBackoff>(parameters[0]);
}

}  // namespace hashgram
