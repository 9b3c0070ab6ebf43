#pragma once

#include <cstddef>
#include <cstdint>

namespace hashgram {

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

  // Field f of records[indices[i]] goes to columns[f * stride + i], for 8 records of 4 fields.
  static void gather_fields(const std::uint32_t* records, const std::uint32_t* indices,
                            std::uint32_t* columns, std::size_t stride) {
    for (std::size_t i = 0; i < 8; ++i) {
      for (std::size_t f = 0; f < 4; ++f)
        columns[f * stride + i] = records[4 * std::size_t{indices[i]} + f];
    }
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
