#pragma once

#include <charconv>
#include <cstddef>

namespace hashgram {

inline constexpr std::size_t kDecimalBytes = 24;

// Writes the shortest text that reads back as `value`, with no sign on a zero. Returns its end.
template <class Float>
char* write_decimal(Float value, char* out) {
  return std::to_chars(out, out + kDecimalBytes, value + Float{0}).ptr;
}

}  // namespace hashgram
