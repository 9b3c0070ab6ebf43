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

  static void compress(const std::uint32_t* lanes, unsigned mask, std::uint32_t* out) {
    pick(lanes, vreinterpret_s8_u8(vld1_u8(kSetBits[mask].data())), out);
  }

  static void expand(const std::uint32_t* lanes, unsigned mask, Group& out) {
    pick(lanes, vld1_s8(kBitRanks[mask].data()), out.data());
  }

  static std::uint64_t whitespace(const char* bytes) {
    const uint8x16_t sums = vpaddq_u8(vpaddq_u8(weighted(bytes), weighted(bytes + 16)),
                                      vpaddq_u8(weighted(bytes + 32), weighted(bytes + 48)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
  }

 private:
  // Sets out[i] to lanes[indices[i]], or to ones where the index is -1.
  static void pick(const std::uint32_t* lanes, int8x8_t indices, std::uint32_t* out) {
    const uint8x16x2_t table{
        {vreinterpretq_u8_u32(vld1q_u32(lanes)), vreinterpretq_u8_u32(vld1q_u32(lanes + 4))}};
    const auto four = [&](int16x4_t half) {
      const int32x4_t bytes = vmlaq_n_s32(vdupq_n_s32(0x03020100), vmovl_s16(half), 0x04040404);
      return vreinterpretq_u32_u8(vqtbx2q_u8(vdupq_n_u8(0xFF), table, vreinterpretq_u8_s32(bytes)));
    };
    const int16x8_t wide = vmovl_s8(indices);
    vst1q_u32(out, four(vget_low_s16(wide)));
    vst1q_u32(out + 4, four(vget_high_s16(wide)));
  }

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
