#include "smooth/smoothing.hpp"

#include <stdexcept>
#include <string>

#include "smooth/methods.hpp"

namespace hashgram {

std::unique_ptr<Smoothing> make_smoothing(std::string_view name, Parameters parameters,
                                          const Statistics& statistics) {
  for (const auto& [known, make] : kMethods) {
    if (name == known) return make(parameters, statistics);
  }
  throw std::invalid_argument("unknown smoothing method " + std::string(name));
}

void require_parameters(Parameters parameters, std::size_t count) {
  if (parameters.size() != count) {
    throw std::invalid_argument("the smoothing method needs " + std::to_string(count) +
                                " parameters, not " + std::to_string(parameters.size()));
  }
}

}  // namespace hashgram
