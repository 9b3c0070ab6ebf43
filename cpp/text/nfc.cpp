#include "text/nfc.hpp"

#include <array>
#include <cstddef>
#include <cstdint>

#include "platform/memory.hpp"

namespace hashgram {
namespace {

using Bytes = std::uint8_t __attribute__((vector_size(16)));
constexpr std::size_t kRead = sizeof(Bytes) + 2;
constexpr std::uint8_t kLastLatin = 0xCB;  // the continuation bytes are below it too

Bytes within(Bytes bytes, std::uint8_t low, std::uint8_t high) {
  return reinterpret_cast<Bytes>(bytes - low <= static_cast<std::uint8_t>(high - low));
}

bool all_set(Bytes mask) {
  const auto halves = load_unaligned<std::array<std::uint64_t, 2>>(&mask);
  return ~(halves[0] & halves[1]) == 0;
}

// Returns true if none of the first 16 bytes starts a character that NFC might change or combine.
// It reads kRead bytes.
bool are_inert(std::string_view bytes) {
  const char* text = bytes.data();
  const auto a = load_unaligned<Bytes>(text);
  const Bytes latin = within(a, 0x00, kLastLatin);
  const auto b = load_unaligned<Bytes>(text + 1);
  const Bytes below_hangul = within(a, 0xEA, 0xEA) & within(b, 0x80, 0xAF);
  const Bytes han_or_hangul = within(a, 0xE4, 0xED) & ~below_hangul;
  if (all_set(latin | han_or_hangul)) return true;

  const auto c = load_unaligned<Bytes>(text + 2);
  const Bytes cyrillic = within(a, 0xD0, 0xD1);
  const Bytes quad_spaces = within(b, 0x80, 0x80) & within(c, 0x80, 0x81);
  const Bytes punctuation = within(a, 0xE2, 0xE2) & within(b, 0x80, 0x82) & ~quad_spaces;
  const Bytes marks = (within(b, 0x80, 0x80) & within(c, 0xAA, 0xAF)) |
                      (within(b, 0x82, 0x82) & within(c, 0x99, 0x9A));
  const Bytes kana = within(a, 0xE3, 0xE3) & ~marks;
  const Bytes signs = within(a, 0xE2, 0xE2) & (within(b, 0x85, 0x8B) | within(b, 0x8D, 0xAA));
  const Bytes full_width = within(a, 0xEF, 0xEF) & within(b, 0xBC, 0xBF);
  const Bytes emoji = within(a, 0xF0, 0xF0) & within(b, 0x9F, 0x9F);
  return all_set(latin | han_or_hangul | cyrillic | punctuation | kana | signs | full_width |
                 emoji);
}

}  // namespace

bool is_surely_nfc(std::string_view text) {
  const std::string_view whole = text;
  for (; text.size() >= kRead; text.remove_prefix(sizeof(Bytes))) {
    if (!are_inert(text)) return false;
  }
  // Reading some bytes again is quicker than copying the rest.
  if (whole.size() >= kRead && static_cast<std::uint8_t>(whole[whole.size() - 2]) <= kLastLatin)
    return are_inert(whole.substr(whole.size() - kRead));
  std::array<char, kRead> rest{};
  text.copy(rest.data(), text.size());
  return are_inert({rest.data(), rest.size()});
}

}  // namespace hashgram
