// Add-k smoothing: P(w | h) = (c(h w) + k) / (c(h·) + k·V). With k = 0 it is the maximum-likelihood
// estimate.
#include <cmath>

#include "smooth/methods.hpp"

namespace hashgram {
namespace {

class AddK final : public Smoothing {
 public:
  AddK(double k, double words) : k_(k), words_(words) {}

  // In place of a backoff weight, a context keeps the probability of a word that never follows it.
  void estimate(const Level& level, std::span<double> probability,
                std::span<double> backoff) const override {
    for (std::size_t h = 0; h < level.contexts.size(); ++h)
      backoff[h] = share(0, level.contexts[h]);
    for (std::size_t i = 0; i < level.count.size(); ++i) {
      probability[i] = share(level.count[i], level.contexts[level.context[i]]);
    }
  }

  [[nodiscard]] Rule rule() const override {
    return {Rule::Kind::kNoBackoff, static_cast<float>(std::log10(share(0, {})))};
  }
  [[nodiscard]] std::vector<double> parameters() const override { return {k_}; }

 private:
  [[nodiscard]] double share(std::uint64_t count, const ContextStatistics& h) const {
    // With nothing to back off to, the mass of n-grams that were cut has nowhere to go.
    const double total = h.total - h.cut + k_ * words_;
    return total > 0 ? (static_cast<double>(count) + k_) / total : 0;
  }

  double k_;
  double words_;
};

}  // namespace

std::unique_ptr<Smoothing> make_add_k(Parameters parameters, const Statistics& statistics) {
  require_parameters(parameters, 1);
  return std::make_unique<AddK>(parameters[0], statistics.predictable_words);
}

}  // namespace hashgram
