// Witten-Bell: a context passes down one share for each distinct word that follows it.
#include "smooth/interpolated.hpp"
#include "smooth/methods.hpp"

namespace hashgram {
namespace {

class WittenBell final : public Smoothing {
 public:
  void estimate(const Level& level, std::span<double> probability,
                std::span<double> backoff) const override {
    interpolate(
        level, probability, backoff,
        [](std::uint64_t count, const ContextStatistics& h) {
          return static_cast<double>(count) / (h.total + h.types());
        },
        [](const ContextStatistics& h) { return h.types() / (h.total + h.types()); });
  }
};

}  // namespace

std::unique_ptr<Smoothing> make_witten_bell(Parameters parameters, const Statistics& /*unused*/) {
  require_parameters(parameters, 0);
  return std::make_unique<WittenBell>();
}

}  // namespace hashgram
