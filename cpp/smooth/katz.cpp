// Katz backoff (1987). Small counts get Good-Turing discounts, and the freed mass goes to unseen
// words.
#include <algorithm>

#include "smooth/methods.hpp"

namespace hashgram {
namespace {

constexpr unsigned kLargestDiscounted = 5;
constexpr double kFixedDiscount = 0.5;
constexpr double kNothingLeft = 1e-9;

using KatzDiscounts = std::array<double, kLargestDiscounted + 2>;  // what each count gives up

KatzDiscounts good_turing(const CountsOfCounts& counts) {
  const auto n = [&](unsigned r) { return static_cast<double>(counts[r]); };
  KatzDiscounts fixed{};
  std::fill(fixed.begin() + 1, fixed.end(), kFixedDiscount);
  if (std::count(&counts[1], &counts[kLargestDiscounted + 2], 0) > 0) return fixed;
  const double common = (kLargestDiscounted + 1) * n(kLargestDiscounted + 1) / n(1);
  if (common >= 1) return fixed;
  KatzDiscounts discounts{};
  for (unsigned r = 1; r <= kLargestDiscounted; ++r) {
    const double ratio = ((r + 1) * n(r + 1) / (r * n(r)) - common) / (1 - common);
    if (ratio <= 0 || ratio >= 1) return fixed;
    discounts[r] = r * (1 - ratio);
  }
  return discounts;
}

class Katz final : public Smoothing {
 public:
  explicit Katz(const Statistics& statistics) {
    for (const auto& counts : statistics.counts_of_counts)
      discounts_.push_back(good_turing(counts));
  }

  void estimate(const Level& level, std::span<double> probability,
                std::span<double> backoff) const override {
    const KatzDiscounts& discounts = discounts_[level.order - 1];
    const auto kept_count = [&](std::size_t i) {
      const double discount =
          discounts[std::min<std::uint64_t>(level.count[i], discounts.size() - 1)];
      return level.is_kept(i) ? static_cast<double>(level.count[i]) - discount : 0;
    };
    struct Context {
      double freed;
      double unseen;  // the lower order's mass on words that do not follow
      double scale;
    };
    Array<Context> contexts(level.contexts.size(), {0, 1, 0});
    for (std::size_t i = 0; i < level.count.size(); ++i) {
      const double kept = kept_count(i);
      contexts[level.context[i]].freed += static_cast<double>(level.count[i]) - kept;
      if (kept > 0) contexts[level.context[i]].unseen -= level.lower[i];
    }
    for (std::size_t h = 0; h < contexts.size(); ++h) {
      Context& context = contexts[h];
      context.freed += level.contexts[h].cut;
      // If no count is small enough to discount, a pseudo-count of 1 is added and given to the
      // unseen words.
      const double extra = context.freed > 0 ? 0 : 1;
      context.scale = 1 / (level.contexts[h].total + extra);
      backoff[h] = (context.freed + extra) * context.scale;
      if (context.unseen > kNothingLeft) backoff[h] /= context.unseen;
    }
    for (std::size_t i = 0; i < level.count.size(); ++i) {
      const Context& context = contexts[level.context[i]];
      const double kept = kept_count(i);
      // If every word follows the context, they share the freed mass.
      const bool backs_off = kept == 0 || context.unseen <= kNothingLeft;
      probability[i] =
          kept * context.scale + (backs_off ? backoff[level.context[i]] * level.lower[i] : 0);
    }
  }

 private:
  std::vector<KatzDiscounts> discounts_;
};

}  // namespace

std::unique_ptr<Smoothing> make_katz(Parameters parameters, const Statistics& statistics) {
  require_parameters(parameters, 0);
  return std::make_unique<Katz>(statistics);
}

}  // namespace hashgram
