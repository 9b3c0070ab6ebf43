#pragma once

#include <immintrin.h>

#include <array>
#include <cstdint>

#define HASHGRAM_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

namespace hashgram {

struct Avx2 {
  HASHGRAM_AVX2 static unsigned equal_lanes(const std::uint32_t* lanes, std::uint32_t value) {
    const __m256i equal =
        _mm256_cmpeq_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(lanes)),
                           _mm256_set1_epi32(static_cast<int>(value)));
    return static_cast<unsigned>(_mm256_movemask_ps(_mm256_castsi256_ps(equal)));
  }

  HASHGRAM_AVX2 static void compress(const std::uint32_t* lanes, unsigned mask,
                                     std::uint32_t* out) {
    const __m256i order =
        _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&kSetBits[mask])));
    const __m256i items = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(lanes));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_permutevar8x32_epi32(items, order));
  }

  // This uses plain loads and a transpose, which on Zen 3 is three times as fast as the gather
  // instruction.
  HASHGRAM_AVX2 static void gather_fields(const std::uint32_t* records,
                                          const std::uint32_t* indices, std::uint32_t* columns,
                                          std::size_t stride) {
    const auto* rows = reinterpret_cast<const __m128i*>(records);
    const __m256i a = _mm256_loadu2_m128i(rows + indices[4], rows + indices[0]);
    const __m256i b = _mm256_loadu2_m128i(rows + indices[5], rows + indices[1]);
    const __m256i c = _mm256_loadu2_m128i(rows + indices[6], rows + indices[2]);
    const __m256i d = _mm256_loadu2_m128i(rows + indices[7], rows + indices[3]);
    const __m256i low_ab = _mm256_unpacklo_epi32(a, b);
    const __m256i low_cd = _mm256_unpacklo_epi32(c, d);
    const __m256i high_ab = _mm256_unpackhi_epi32(a, b);
    const __m256i high_cd = _mm256_unpackhi_epi32(c, d);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(columns), _mm256_unpacklo_epi64(low_ab, low_cd));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(columns + stride),
                        _mm256_unpackhi_epi64(low_ab, low_cd));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(columns + 2 * stride),
                        _mm256_unpacklo_epi64(high_ab, high_cd));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(columns + 3 * stride),
                        _mm256_unpackhi_epi64(high_ab, high_cd));
  }

  HASHGRAM_AVX2 static std::uint64_t whitespace(const char* bytes) {
    return whitespace32(bytes) | whitespace32(bytes + 32) << 32;
  }

 private:
  // For each mask, this holds the positions of its set bits, one in each byte.
  static constexpr auto kSetBits = [] {
    std::array<std::uint64_t, 256> table{};
    for (unsigned mask = 0; mask < table.size(); ++mask) {
      for (unsigned bit = 8; bit-- > 0;)
        table[mask] = (mask >> bit & 1) != 0 ? table[mask] << 8 | bit : table[mask];
    }
    return table;
  }();

  // The six whitespace bytes differ in their low four bits, so one table lookup finds them.
  HASHGRAM_AVX2 static std::uint64_t whitespace32(const char* bytes) {
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', '\v', '\f', '\r', 0, 0));
    const __m256i text = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
    return static_cast<std::uint32_t>(
        _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, text), text)));
  }
};

}  // namespace hashgram
