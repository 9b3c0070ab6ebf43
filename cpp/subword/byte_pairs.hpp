// Byte-pair encoding: it merges the neighbouring pieces with the lowest rank, leftmost first, until
// no rule applies.
#pragma once

#include <span>

#include "platform/memory.hpp"
#include "vocab/ids.hpp"

namespace hashgram {

class BytePairs {
 public:
  struct Rule {
    WordId left;
    WordId right;
    std::uint32_t rank;
    WordId merged;
  };

  BytePairs() = default;
  // Of two rules for one pair, the later holds.
  explicit BytePairs(std::span<const Rule> rules);

  // Merges the pieces from `first` on.
  void merge(Array<WordId>& pieces, std::size_t first) const;

 private:
  // A pair without a rule finds an empty slot, whose rank is kNever.
  [[nodiscard]] std::size_t slot_of(WordId left, WordId right) const;
  [[nodiscard]] const Rule& rule_for(WordId left, WordId right) const;
  template <class Pairs>
  std::size_t merge(std::span<WordId> pieces) const;

  PagedArray<Rule> rules_;
  // A bit for each hash of a pair that has a rule. It is small, so most other pairs miss no cache.
  Array<std::uint64_t> filter_;
};

}  // namespace hashgram
