// Sorts 64-bit items by their high bits, with scratch space that does not grow with their number.
#pragma once

#include <cstdint>
#include <span>

#include "platform/array.hpp"

namespace hashgram::index {

class KeySorter {
 public:
  // An item's key is `key_bits` wide and starts at bit `shift`. All higher bits must be 0.
  KeySorter(unsigned shift, unsigned key_bits) : shift_(shift), key_bits_(key_bits) {}

  // No two items may be the same. Those with the same key end in any order.
  void sort(std::span<std::uint64_t> items) {
    if (items.size() > 2) return sort_many(items);
    const std::uint64_t first = items.front();
    items.front() = std::min(first, items.back());
    items.back() = std::max(first, items.back());
  }

 private:
  void sort_many(std::span<std::uint64_t> items);
  void sort_by_digits(std::span<std::uint64_t> items);
  void sort_by_halves(std::span<std::uint64_t> items);

  unsigned shift_, key_bits_;
  Array<std::uint64_t> scratch_;
  Array<std::uint32_t> places_;
};

}  // namespace hashgram::index
