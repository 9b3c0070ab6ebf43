#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace hashgram {

// Kernels work on groups of eight numbers, which fill one vector of AVX2.
inline constexpr std::size_t kGroup = 8;
using Group = std::array<std::uint32_t, kGroup>;

// For each mask of eight bits, the positions of those that are set.
inline constexpr auto kSetBits = [] {
  std::array<std::array<std::uint8_t, kGroup>, 256> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (std::uint8_t bit = 0, count = 0; bit < kGroup; ++bit) {
      if ((mask >> bit & 1) != 0) table[mask][count++] = bit;
    }
  }
  return table;
}();

// The vector operations that kernels use, in plain C++. Each instruction set has a struct like it.
struct Portable {
  // Bit i is set if lanes[i] == value, for 8 lanes.
  static unsigned equal_lanes(const std::uint32_t* lanes, std::uint32_t value) {
    unsigned mask = 0;
    for (unsigned i = 0; i < 8; ++i) mask |= static_cast<unsigned>(lanes[i] == value) << i;
    return mask;
  }

  // Copies the lanes whose bit is set in `mask` to the front of `out`. May write 8 lanes.
  static void compress(const std::uint32_t* lanes, unsigned mask, std::uint32_t* out) {
    for (unsigned i = 0; i < 8; ++i) {
      *out = lanes[i];
      out += mask >> i & 1;
    }
  }

  // Writes `first` + i for each bit i that is set in `mask`, and returns how many there are. May
  // write 8 numbers.
  static unsigned list_bits(unsigned mask, std::uint32_t first, std::uint32_t* out) {
    const auto bits = kSetBits[mask];
    for (std::size_t i = 0; i < kGroup; ++i) out[i] = first + bits[i];
    return std::popcount(mask);
  }

  // Field f of records[indices[i]] goes to fields[f][i], for records of four fields.
  static void gather_fields(const std::uint32_t* records, const std::uint32_t* indices,
                            std::array<Group, 4>& fields) {
    for (std::size_t i = 0; i < kGroup; ++i) {
      for (std::size_t f = 0; f < 4; ++f) fields[f][i] = records[4 * std::size_t{indices[i]} + f];
    }
  }

  // Gives the high halves of the 64-bit products.
  static void multiply_high(const Group& a, const Group& b, Group& out) {
    for (std::size_t i = 0; i < kGroup; ++i)
      out[i] = static_cast<std::uint32_t>(std::uint64_t{a[i]} * b[i] >> 32);
  }

  // Adds to `start` each of the 64-bit offsets that have these halves.
  static void add_offsets(const std::byte* start, const Group& low, const Group& high,
                          const std::byte** out) {
    for (std::size_t i = 0; i < kGroup; ++i)
      out[i] = start + (std::uint64_t{high[i]} << 32 | low[i]);
  }

  // Bit i is set if bytes[i] is ASCII whitespace, for 64 bytes.
  static std::uint64_t whitespace(const char* bytes) {
    std::uint64_t mask = 0;
    for (unsigned i = 0; i < 64; ++i) {
      const auto byte = static_cast<unsigned char>(bytes[i]);
      mask |= static_cast<std::uint64_t>((byte == ' ') | (byte - 9U < 5U)) << i;
    }
    return mask;
  }
};

}  // namespace hashgram
