#pragma once

#include <arm_neon.h>

#include <cstdint>

#include "platform/simd_portable.hpp"

namespace hashgram {

struct Neon : Portable {
  static unsigned equal_lanes(const std::uint32_t* lanes, std::uint32_t value) {
    const uint32x4_t wanted = vdupq_n_u32(value);
    const uint16x8_t equal = vcombine_u16(vmovn_u32(vceqq_u32(vld1q_u32(lanes), wanted)),
                                          vmovn_u32(vceqq_u32(vld1q_u32(lanes + 4), wanted)));
    const uint16x8_t bits = {1, 2, 4, 8, 16, 32, 64, 128};
    return vaddvq_u16(vandq_u16(equal, bits));
  }

  static std::uint64_t whitespace(const char* bytes) {
    const uint8x16_t sums = vpaddq_u8(vpaddq_u8(weighted(bytes), weighted(bytes + 16)),
                                      vpaddq_u8(weighted(bytes + 32), weighted(bytes + 48)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
  }

 private:
  // Each whitespace byte becomes its bit within a group of eight; pairwise sums then pack them.
  static uint8x16_t weighted(const char* bytes) {
    const uint8x16_t text = vld1q_u8(reinterpret_cast<const std::uint8_t*>(bytes));
    const uint8x16_t space = vorrq_u8(vceqq_u8(text, vdupq_n_u8(' ')),
                                      vcltq_u8(vsubq_u8(text, vdupq_n_u8(9)), vdupq_n_u8(5)));
    const uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return vandq_u8(space, bits);
  }
};

}  // namespace hashgram
