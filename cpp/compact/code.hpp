// A code for 64 numbers, most of them small, any one of which can be read without the others.
//
// A number falls in one of four classes, each with its own width. Two 64-bit planes hold the
// classes, so three population counts give the place of a number's remaining bits.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "platform/memory.hpp"

namespace hashgram::compact {

inline constexpr unsigned kBlock = 64;
inline constexpr unsigned kMaxCodeWidth = 27;

// Appends bits to memory that has room for eight bytes more than they take.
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

  // The shortest code for numbers that occur so often.
  static Code fitting(std::span<const std::uint64_t> histogram);

  // The bits that the first `count` numbers take, given planes that hold no others.
  [[nodiscard]] unsigned bits(Planes planes, unsigned count) const {
    return widths[0] * count + (widths[1] - widths[0]) * std::popcount(planes.low) +
           (widths[2] - widths[0]) * std::popcount(planes.high) +
           (widths[3] - widths[2] - widths[1] + widths[0]) *
               std::popcount(planes.low & planes.high);
  }

  // The numbers' bits start at bit `start` of `bytes`.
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
