#pragma once

#include <algorithm>
#include <bit>
#include <iterator>
#include <string>
#include <string_view>

namespace hashgram {

struct Utf8Character {
  std::size_t bytes;
  char32_t code;
};

// Decodes the first character of a text that is not empty. Any bytes are safe to pass.
[[gnu::always_inline]] inline Utf8Character first_utf8_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto tail = [&](std::size_t i) { return static_cast<char32_t>(text[i] & 0x3F); };
  if (lead < 0x80) return {1, lead};
  if (lead >> 4 == 0xE && text.size() >= 3)
    return {3, (lead & 0xFU) << 12 | tail(1) << 6 | tail(2)};
  if (lead >> 5 == 0x6 && text.size() >= 2) return {2, (lead & 0x1FU) << 6 | tail(1)};
  const std::size_t bytes =
      std::min<std::size_t>({text.size(), 4U, static_cast<std::size_t>(std::countl_one(lead))});
  char32_t code = lead & 0x7F >> bytes;
  for (std::size_t i = 1; i < bytes; ++i) code = code << 6 | tail(i);
  return {bytes, code};
}

// Decodes the last character of a text that is not empty.
inline Utf8Character last_utf8_character(std::string_view text) {
  std::size_t at = text.size() - 1;
  while (at > 0 && text.size() - at < 4 && (text[at] & 0xC0) == 0x80) --at;
  return {text.size() - at, first_utf8_character(text.substr(at)).code};
}

inline void append_utf8(char32_t code, std::string& out) {
  const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out.push_back(static_cast<char>(tail == 0 ? code : 0xFF80 >> tail | code >> 6 * tail));
  for (int i = tail - 1; i >= 0; --i)
    out.push_back(static_cast<char>(0x80 | (code >> 6 * i & 0x3F)));
}

// The code points of a text, for a range-based loop.
class Utf8Codes {
 public:
  explicit Utf8Codes(std::string_view text) : rest_(text) {}

  [[nodiscard]] Utf8Codes begin() const { return *this; }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }
  bool operator==(std::default_sentinel_t) const { return rest_.empty(); }
  char32_t operator*() const { return first_utf8_character(rest_).code; }
  void operator++() { rest_.remove_prefix(first_utf8_character(rest_).bytes); }

 private:
  std::string_view rest_;
};

}  // namespace hashgram
