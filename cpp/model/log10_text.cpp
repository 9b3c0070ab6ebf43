#include "model/log10_text.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace hashgram {
namespace {

constexpr std::array<std::uint64_t, 11> kPowersOfTen{
    1,         10,         100,         1'000,         10'000,        100'000,
    1'000'000, 10'000'000, 100'000'000, 1'000'000'000, 10'000'000'000};
constexpr std::uint64_t kZeros = 0x3030303030303030;

// Gives the eight digits of a number below 10^8, one to a byte, with the first in the lowest.
std::uint64_t eight_digits(std::uint64_t number) {
  const std::uint64_t fours = number / 10'000 | number % 10'000 << 32;
  const std::uint64_t hundreds = fours * 10'486 >> 20 & 0x7F0000007F;
  const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const std::uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
  return tens | (twos - 10 * tens) << 8;
}

}  // namespace

// Nearly all of a model's logarithms lie between 2^-9 and 2^6 in size. There the shortest text has
// no exponent, and 64 bits suffice to find it exactly, by Giulietti's method (Schubfach, 2020).
char* write_log10(float value, char* out) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const unsigned shift = 150 - (bits >> 23 & 0xFF);  // the size is mantissa / 2^shift
  if (shift < 18 || shift > 32) return write_decimal(value, out);
  const std::uint64_t mantissa = (bits & 0x7FFFFF) | 0x800000;

  // With this many decimals, at least one number reads back as `value`, and with one fewer at most
  // one does. In `exact`, the gap between two floats is `scale`.
  const unsigned decimals = (shift * 1233 >> 12) + 1;
  const std::uint64_t scale = kPowersOfTen[decimals];
  const std::uint64_t exact = mantissa * scale;
  const std::uint64_t half = std::uint64_t{1} << (shift - 1);
  const std::uint64_t nearest = (exact + half - 1 + (exact >> shift & 1)) >> shift;
  const std::uint64_t shorter = ((exact + scale / 2) >> shift) / 10 * 10;
  const std::uint64_t fits = 0 - static_cast<std::uint64_t>(shorter << shift >= exact - scale / 2);
  const std::uint64_t whole = mantissa >> shift;
  const std::uint64_t fraction =
      ((shorter & fits) + (nearest & ~fits) - whole * scale) * kPowersOfTen[10 - decimals];

  *out = '-';
  out += bits >> 31;
  if (whole >= 10) *out++ = static_cast<char>('0' + whole / 10);
  out[0] = static_cast<char>('0' + whole % 10);
  if (fraction == 0) return out + 1;
  const std::uint64_t lead = fraction / kPowersOfTen[8];
  const std::uint64_t rest = eight_digits(fraction % kPowersOfTen[8]);
  const std::uint64_t text = rest | kZeros;
  out[1] = '.';
  out[2] = static_cast<char>('0' + lead / 10);
  out[3] = static_cast<char>('0' + lead % 10);
  std::memcpy(out + 4, &text, sizeof text);
  return out + 12 - std::countl_zero(rest) / 8 - static_cast<int>(rest == 0 && lead % 10 == 0);
}

}  // namespace hashgram
