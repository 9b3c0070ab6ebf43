#pragma once

#include <algorithm>
#include <bit>
#include <string_view>

namespace hashgram {

struct Utf8Character {
  std::size_t bytes;
  char32_t code;
};

// Decodes the first character of a text that is not empty. Any bytes are safe to pass.
inline Utf8Character first_utf8_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {1, lead};
  const std::size_t bytes =
      std::min<std::size_t>({text.size(), 4U, static_cast<std::size_t>(std::countl_one(lead))});
  char32_t code = lead & 0x7F >> bytes;
  for (std::size_t i = 1; i < bytes; ++i) code = code << 6 | (text[i] & 0x3F);
  return {bytes, code};
}

}  // namespace hashgram
