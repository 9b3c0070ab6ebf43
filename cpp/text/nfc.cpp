#include "text/nfc.hpp"

#include <cstddef>

namespace hashgram {
namespace {

bool is_inert(unsigned code) {
  return (code >= 0xAC00 && code <= 0xD7A3) ||  // Hangul syllables
         code < 0x300 ||                        // Latin
         (code >= 0x4E00 && code <= 0x9FFF) ||  // Han
         (code >= 0x400 && code <= 0x482) ||    // Cyrillic
         (code >= 0x2010 && code <= 0x20CF) ||  // punctuation, currencies
         (code >= 0x3041 && code <= 0x3096) || (code >= 0x30A0 && code <= 0x31FF);  // kana, jamo
}

}  // namespace

bool is_surely_nfc(std::string_view word) {
  const auto byte = [&](std::size_t i) { return unsigned{static_cast<unsigned char>(word[i])}; };
  for (std::size_t i = 0; i < word.size();) {
    const unsigned lead = byte(i++);
    if (lead < 0x80) continue;
    const std::size_t end = i + (lead < 0xE0 ? 1 : 2);
    if (lead >= 0xF0 || end > word.size()) return false;
    unsigned code = lead & (lead < 0xE0 ? 0x1F : 0x0F);
    for (; i < end; ++i) code = code << 6 | (byte(i) & 0x3F);
    if (!is_inert(code)) return false;
  }
  return true;
}

}  // namespace hashgram
