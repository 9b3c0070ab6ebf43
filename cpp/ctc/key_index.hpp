#pragma once

#include <bit>
#include <cstdint>

#include "ctc/labels.hpp"

namespace hashgram::ctc {

// A small hash table from keys to the numbers of beams. The search empties it several times for
// each frame, so emptying it takes constant time.
class KeyIndex {
 public:
  static constexpr std::uint32_t kAbsent = ~std::uint32_t{0};

  // Empties the table, and makes room for `count` keys. It grows if there are more.
  void reset(std::size_t count) {
    room_ = 2 * count + 8;
    const std::size_t size = std::bit_ceil(4 * count + 16);
    if (size > slots_.size() || ++generation_ == 0) {
      slots_.assign(std::max(size, slots_.size()), {});
      generation_ = 1;
    }
    shift_ = 64 - std::countr_zero(size);
  }

  // A new key has the value kAbsent.
  std::uint32_t& operator[](std::uint64_t key) {
    if (room_ == 0) [[unlikely]]
      grow();
    return find(key);
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::uint32_t generation = 0;
    std::uint32_t value = 0;
  };

  [[gnu::noinline]] void grow() {
    Array<Slot> used;
    for (const Slot& slot : std::span(slots_.data(), std::size_t{1} << (64 - shift_))) {
      if (slot.generation == generation_) used.push_back(slot);
    }
    reset(used.size());
    for (const Slot& slot : used) find(slot.key) = slot.value;
  }

  std::uint32_t& find(std::uint64_t key) {
    for (std::size_t i = (key ^ key >> 29) * kTextHashBase >> shift_;;
         i = (i + 1) & ~std::uint64_t{0} >> shift_) {
      Slot& slot = slots_[i];
      if (slot.generation != generation_) {
        slot = {key, generation_, kAbsent};
        --room_;
      }
      if (slot.key == key) return slot.value;
    }
  }

  Array<Slot> slots_;
  std::uint32_t generation_ = 0;
  std::size_t room_ = 0;
  unsigned shift_ = 0;
};

}  // namespace hashgram::ctc
