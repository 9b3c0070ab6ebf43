// A code for a block of 64 numbers, most of them small. Any one can be read without decoding the
// others.
//
// Each number falls in one of four classes, and each class has its own width in bits. Two 64-bit
// planes hold the two bits of every number's class. Three population counts then give the position
// of a number's remaining bits.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "platform/memory.hpp"

namespace hashgram::compact {

inline constexpr unsigned kBlock = 64;
inline constexpr unsigned kMaxCodeWidth = 27;

// Appends bits to memory, which must have room for eight bytes more than the bits take.
class BitWriter {
 public:
  explicit BitWriter(std::byte* out) : out_(out) {}
  void write(std::uint64_t value, unsigned width) {
    waiting_ |= value << filled_;
    filled_ += width;
    std::memcpy(out_, &waiting_, sizeof waiting_);
    out_ += filled_ / 8;
    waiting_ >>= filled_ & ~7U;
    filled_ %= 8;
  }
  [[nodiscard]] std::byte* end() const { return out_ + (filled_ + 7) / 8; }

 private:
  std::byte* out_;
  std::uint64_t waiting_ = 0;
  unsigned filled_ = 0;
};

struct Planes {
  std::uint64_t low;
  std::uint64_t high;
};

struct Code {
  std::array<std::uint32_t, 4> widths;
  std::array<std::uint32_t, 4> firsts;  // the least number of each class

  // Returns the shortest code for numbers with this histogram.
  static Code fitting(std::span<const std::uint64_t> histogram);

  // Returns how many bits the first `count` numbers take. The planes must be 0 for all later
  // numbers.
  [[nodiscard]] unsigned bits(Planes planes, unsigned count) const {
    return widths[0] * count + (widths[1] - widths[0]) * std::popcount(planes.low) +
           (widths[2] - widths[0]) * std::popcount(planes.high) +
           (widths[3] - widths[2] - widths[1] + widths[0]) *
               std::popcount(planes.low & planes.high);
  }

  // Reads number i. The bits of the block's numbers start at bit `start` of `bytes`.
  [[nodiscard]] std::uint32_t read(Planes planes, const std::byte* bytes, unsigned start,
                                   unsigned i) const {
    const std::uint64_t before = ~(~std::uint64_t{0} << i);
    const std::size_t kind = (planes.low >> i & 1) + 2 * (planes.high >> i & 1);
    const unsigned at = start + bits({planes.low & before, planes.high & before}, i);
    return firsts[kind] + static_cast<std::uint32_t>(read_bits(bytes, at, widths[kind]));
  }

  Planes write(const std::array<std::uint32_t, kBlock>& numbers, BitWriter& out) const;
};
static_assert(sizeof(Code) == 32);

}  // namespace hashgram::compact
