// A smoothing method turns counts into probabilities. To add one, write a file like witten_bell.cpp
// and list it in methods.hpp. The files of this folder are compiled together, so even their private
// names must differ. docs/smoothing.md has the formulas.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "model/rule.hpp"
#include "platform/array.hpp"

namespace hashgram {

// Entry k is the number of n-grams of one order whose count is k, for k from 1 to 6.
using CountsOfCounts = std::array<std::uint64_t, 8>;

// What a method may know about the corpus as a whole.
struct Statistics {
  double predictable_words = 0;  // V, the number of words that can be predicted
  std::vector<CountsOfCounts> counts_of_counts;
};

// Summarises the counts of the words that follow one context h.
struct ContextStatistics {
  double total = 0;                           // c(h·)
  std::array<std::uint32_t, 4> with_count{};  // how many have a count of 0, 1, 2, and 3 or more
  // The part of the total whose n-grams were cut from a count file. Each of those occurrences is
  // taken for an n-gram that was seen once and then pruned.
  double cut = 0;

  void add(std::uint64_t count) {
    total += static_cast<double>(count);
    ++with_count[count < 3 ? count : 3];
  }
  void add_cut(std::uint64_t occurrences) {
    total += static_cast<double>(occurrences);
    cut += static_cast<double>(occurrences);
  }
  [[nodiscard]] double singletons() const { return with_count[1] + cut; }
  [[nodiscard]] double types() const { return singletons() + with_count[2] + with_count[3]; }
};

// Some n-grams h w of one order. If one n-gram of a context is here, all of them are.
struct Level {
  unsigned order;
  std::span<const std::uint64_t> count;
  std::span<const std::uint32_t> context;  // an index into `contexts`
  std::span<const double> lower;           // P(w | h′), where h′ is h less its oldest word
  std::span<const std::uint8_t> kept;      // 0 for a pruned n-gram; empty if none is
  std::span<const ContextStatistics> contexts;

  [[nodiscard]] bool is_kept(std::size_t i) const { return kept.empty() || kept[i] != 0; }
};

class Smoothing {
 public:
  virtual ~Smoothing() = default;

  // Gives P(w | h) for each n-gram and the backoff weight of each context.
  virtual void estimate(const Level& level, std::span<double> probability,
                        std::span<double> backoff) const = 0;
  [[nodiscard]] virtual Rule rule() const { return {}; }
  // Returns the parameters in use, including those derived from the corpus.
  [[nodiscard]] virtual std::vector<double> parameters() const { return {}; }
};

using Parameters = std::span<const double>;

// Throws std::invalid_argument if the name is unknown or the number of parameters is wrong.
// Checking their values is left to the caller.
std::unique_ptr<Smoothing> make_smoothing(std::string_view name, Parameters parameters,
                                          const Statistics& statistics);

void require_parameters(Parameters parameters, std::size_t count);

}  // namespace hashgram
