#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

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

// For each mask of eight bits, the number of set bits below each set bit, and -1 for the others.
inline constexpr auto kBitRanks = [] {
  std::array<std::array<std::int8_t, kGroup>, 256> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (int bit = 0, count = 0; bit < 8; ++bit)
      table[mask][bit] = static_cast<std::int8_t>((mask >> bit & 1) != 0 ? count++ : -1);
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

  // Undoes compress(), and fills the other lanes of `out` with ones. May read 8 lanes.
  static void expand(const std::uint32_t* lanes, unsigned mask, Group& out) {
    const auto ranks = kBitRanks[mask];
    for (std::size_t i = 0; i < kGroup; ++i)
      out[i] = lanes[ranks[i] & 7] | static_cast<std::uint32_t>(ranks[i] >> 7);
  }

  // Splits 8 pairs of 32-bit items into their first and their second items.
  static void unzip(const void* pairs, std::uint32_t* first, std::uint32_t* second) {
    for (std::size_t i = 0; i < kGroup; ++i) {
      std::memcpy(first + i, static_cast<const std::byte*>(pairs) + 8 * i, 4);
      std::memcpy(second + i, static_cast<const std::byte*>(pairs) + 8 * i + 4, 4);
    }
  }

  // Writes `first` + i for each bit i that is set in `mask`, and returns how many there are. May
  // write 8 numbers.
  static unsigned list_bits(unsigned mask, std::uint32_t first, std::uint32_t* out) {
    const auto bits = kSetBits[mask];
    for (std::size_t i = 0; i < kGroup; ++i) out[i] = first + bits[i];
    return std::popcount(mask);
  }

  // Reads a record of four fields at each of these offsets in bytes. Field f of record i goes to
  // fields[f][i].
  static void gather_fields(const void* start, const std::uint32_t* offsets,
                            std::array<Group, 4>& fields) {
    for (std::size_t i = 0; i < kGroup; ++i) {
      for (std::size_t f = 0; f < 4; ++f)
        std::memcpy(&fields[f][i], static_cast<const std::byte*>(start) + offsets[i] + 4 * f, 4);
    }
  }

  // Gives the high halves of the 64-bit products.
  static void multiply_high(const Group& a, const Group& b, Group& out) {
    for (std::size_t i = 0; i < kGroup; ++i)
      out[i] = static_cast<std::uint32_t>(std::uint64_t{a[i]} * b[i] >> 32);
  }

  // Gives the addresses of the 64-byte lines that have these indices.
  static void find_lines(const void* start, const Group& indices, const void** out) {
    for (std::size_t i = 0; i < kGroup; ++i)
      out[i] = static_cast<const std::byte*>(start) + std::uint64_t{indices[i]} * 64;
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
