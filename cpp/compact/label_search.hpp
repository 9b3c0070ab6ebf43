// Searches for labels within their blocks, for a run of probes at once.
//
// A block stores each label less its index. Among siblings those numbers never fall, and so neither
// do their classes. So the planes alone tell which class may hold a label, and within one class all
// numbers have the same width, which makes each step of a binary search cheap.
#pragma once

#include <algorithm>

#include "compact/code.hpp"
#include "platform/bisect.hpp"
#include "platform/cpu.hpp"

namespace hashgram::compact {

class LabelSearches {
 public:
  // Makes search k look among `size` siblings, from index `first` on, for the one whose number plus
  // its index is `key`. `bits` has the block's numbers.
  void aim(std::size_t k, const Code& code, Planes planes, const std::byte* bits, unsigned first,
           unsigned size, std::uint32_t key) {
    const auto first_in = [&](std::uint64_t plane) {
      return first + std::min<unsigned>(std::countr_zero(plane >> first), size);
    };
    const std::array<unsigned, 5> starts{first, first_in(planes.low | planes.high),
                                         first_in(planes.high), first_in(planes.low & planes.high),
                                         first + size};
    std::size_t kind = 0;
    for (std::size_t c = 1; c < 4; ++c)
      kind += static_cast<std::size_t>(code.firsts[c] + starts[c] <= key);
    const unsigned i = starts[kind];
    const std::uint64_t before = ~(~std::uint64_t{0} << i % kBlock);
    bits_[k] = bits;
    index_[k] = i;
    size_[k] = starts[kind + 1] - i;
    width_[k] = code.widths[kind];
    origin_[k] = code.bits({planes.low & before, planes.high & before}, i) - i * code.widths[kind];
    key_[k] = key - code.firsts[kind];
  }

  // Runs the first `count` searches. They take their steps together, so that all but the loads
  // vectorize.
  void run(std::size_t count) {
    Lanes place;
    Lanes number;
    std::uint32_t largest = 0;
    for (std::size_t k = 0; k < count; ++k) {
      largest = std::max(largest, size_[k]);
      place[k] = origin_[k] + (index_[k] + size_[k] / 2) * width_[k];
      is_found_[k] = 0;
    }
    for (; largest > 0; largest /= 2) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < count; ++k)
        number[k] = load_unaligned<std::uint64_t>(bits_[k] + place[k] / 8) >> place[k] % 8;
      for (std::size_t k = 0; k < count; ++k) {
        const std::uint32_t half = size_[k] / 2;
        const std::uint32_t middle = index_[k] + half;
        const std::uint32_t key = (number[k] & ~(~0U << width_[k])) + middle;
        const auto is_open = static_cast<std::uint32_t>(size_[k] > 0);
        const std::uint32_t passes = 0 - (is_open & static_cast<std::uint32_t>(key < key_[k]));
        is_found_[k] |= is_open & static_cast<std::uint32_t>(key == key_[k]);
        index_[k] += (half + 1) & passes;
        size_[k] = (size_[k] + passes) / 2;
        place[k] = origin_[k] + (index_[k] + size_[k] / 2) * width_[k];
      }
    }
  }

  [[nodiscard]] unsigned is_found(std::size_t k) const { return is_found_[k]; }
  [[nodiscard]] unsigned index(std::size_t k) const { return index_[k]; }

 private:
  using Lanes = std::array<std::uint32_t, kSearches>;

  std::array<const std::byte*, kSearches> bits_;
  Lanes index_;  // the first that is not known to lie before the key
  Lanes size_;   // of the range that is left
  Lanes width_;
  Lanes origin_;  // the bit at which index 0 would lie, if all numbers had this width
  Lanes key_;     // less the least number of the class
  Lanes is_found_;
};

}  // namespace hashgram::compact
