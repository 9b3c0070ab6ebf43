#pragma once

#include <immintrin.h>

#include <array>
#include <cstdint>

#include "platform/simd_portable.hpp"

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
    const __m256i items = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(lanes));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out),
                        _mm256_permutevar8x32_epi32(items, set_bits(mask)));
  }

  HASHGRAM_AVX2 static void expand(const std::uint32_t* lanes, unsigned mask, Group& out) {
    const __m256i ranks =
        _mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&kBitRanks[mask])));
    const __m256i items = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(lanes));
    store(out,
          _mm256_or_si256(_mm256_permutevar8x32_epi32(items, ranks), _mm256_srai_epi32(ranks, 31)));
  }

  HASHGRAM_AVX2 static void unzip(const void* pairs, std::uint32_t* first, std::uint32_t* second) {
    const auto* items = static_cast<const float*>(pairs);
    const __m256 a = _mm256_loadu2_m128(items + 8, items);
    const __m256 b = _mm256_loadu2_m128(items + 12, items + 4);
    _mm256_storeu_ps(reinterpret_cast<float*>(first), _mm256_shuffle_ps(a, b, 0b10001000));
    _mm256_storeu_ps(reinterpret_cast<float*>(second), _mm256_shuffle_ps(a, b, 0b11011101));
  }

  HASHGRAM_AVX2 static unsigned list_bits(unsigned mask, std::uint32_t first, std::uint32_t* out) {
    _mm256_storeu_si256(
        reinterpret_cast<__m256i*>(out),
        _mm256_add_epi32(set_bits(mask), _mm256_set1_epi32(static_cast<int>(first))));
    return std::popcount(mask);
  }

  // This uses plain loads and a transpose, which on Zen 3 is three times as fast as the gather
  // instruction.
  HASHGRAM_AVX2 static void gather_fields(const void* start, const std::uint32_t* offsets,
                                          std::array<Group, 4>& fields) {
    const auto row = [&](std::size_t i) {
      return reinterpret_cast<const __m128i*>(static_cast<const std::byte*>(start) + offsets[i]);
    };
    const __m256i a = _mm256_loadu2_m128i(row(4), row(0));
    const __m256i b = _mm256_loadu2_m128i(row(5), row(1));
    const __m256i c = _mm256_loadu2_m128i(row(6), row(2));
    const __m256i d = _mm256_loadu2_m128i(row(7), row(3));
    const __m256i low_ab = _mm256_unpacklo_epi32(a, b);
    const __m256i low_cd = _mm256_unpacklo_epi32(c, d);
    const __m256i high_ab = _mm256_unpackhi_epi32(a, b);
    const __m256i high_cd = _mm256_unpackhi_epi32(c, d);
    store(fields[0], _mm256_unpacklo_epi64(low_ab, low_cd));
    store(fields[1], _mm256_unpackhi_epi64(low_ab, low_cd));
    store(fields[2], _mm256_unpacklo_epi64(high_ab, high_cd));
    store(fields[3], _mm256_unpackhi_epi64(high_ab, high_cd));
  }

  // Compilers do the next two with shuffles across the halves of a vector, which are slow on AMD's
  // processors.
  HASHGRAM_AVX2 static void multiply_high(const Group& a, const Group& b, Group& out) {
    const __m256i even = _mm256_mul_epu32(load(a), load(b));
    const __m256i odd =
        _mm256_mul_epu32(_mm256_srli_epi64(load(a), 32), _mm256_srli_epi64(load(b), 32));
    store(out, _mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0b10101010));
  }

  HASHGRAM_AVX2 static void find_lines(const void* start, const Group& indices, const void** out) {
    const __m256i base = _mm256_set1_epi64x(reinterpret_cast<std::int64_t>(start));
    const __m256i low = _mm256_slli_epi32(load(indices), 6);
    const __m256i high = _mm256_srli_epi32(load(indices), 26);
    auto* pairs = reinterpret_cast<__m128i*>(out);
    _mm256_storeu2_m128i(pairs + 2, pairs,
                         _mm256_add_epi64(base, _mm256_unpacklo_epi32(low, high)));
    _mm256_storeu2_m128i(pairs + 3, pairs + 1,
                         _mm256_add_epi64(base, _mm256_unpackhi_epi32(low, high)));
  }

  HASHGRAM_AVX2 static std::uint64_t whitespace(const char* bytes) {
    return whitespace32(bytes) | whitespace32(bytes + 32) << 32;
  }

 private:
  HASHGRAM_AVX2 static __m256i load(const Group& group) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(group.data()));
  }
  HASHGRAM_AVX2 static void store(Group& group, __m256i lanes) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(group.data()), lanes);
  }

  HASHGRAM_AVX2 static __m256i set_bits(unsigned mask) {
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&kSetBits[mask])));
  }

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
