#pragma once

#include "smooth/smoothing.hpp"

namespace hashgram {

// Estimates a level by P(w | h) = own(c(h w), h) + freed(h) · P(w | h′). A context whose total
// count is 0 passes all its mass to the lower order. The own mass of a pruned or cut n-gram is
// added to the freed mass of its context.
template <class Own, class Freed>
void interpolate(const Level& level, std::span<double> probability, std::span<double> backoff,
                 const Own& own, const Freed& freed) {
  for (std::size_t h = 0; h < level.contexts.size(); ++h) {
    const ContextStatistics& context = level.contexts[h];
    backoff[h] = context.total > 0 ? freed(context) : 1;
    if (context.cut > 0) backoff[h] += context.cut * own(1, context);
  }
  const auto own_mass = [&](std::size_t i) {
    return level.count[i] > 0 ? own(level.count[i], level.contexts[level.context[i]]) : 0;
  };
  for (std::size_t i = 0; i < level.kept.size(); ++i) {
    if (level.kept[i] == 0) backoff[level.context[i]] += own_mass(i);
  }
  for (std::size_t i = 0; i < level.count.size(); ++i) {
    probability[i] = own_mass(i) + backoff[level.context[i]] * level.lower[i];
  }
}

}  // namespace hashgram
