#include "text/rewrite.hpp"

#include <algorithm>
#include <stdexcept>

namespace hashgram {
namespace {

constexpr char kBetweenTexts = '\xFF';
constexpr std::size_t kBytesPerCall = 1 << 20;

}  // namespace

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
  for (const char byte : text) bits |= static_cast<unsigned char>(byte);
  return bits < 0x80;
}

bool has_only_ascii_capitals(std::string_view text) {
  // Beyond ASCII, these have no capitals: Latin-1's signs and small letters, general punctuation,
  // and the lead bytes of kana and Han.
  unsigned char may_have = 0;
  for (std::size_t i = 1; i < text.size(); ++i) {
    const auto lead = static_cast<unsigned char>(text[i - 1]),
               next = static_cast<unsigned char>(text[i]);
    may_have |= (lead > 0xC2) & ((lead != 0xC3) | (next < 0x9F)) &
                ((lead != 0xE2) | (next > 0x83)) & ((lead < 0xE3) | (lead > 0xE9));
  }
  return may_have == 0;
}

void append_lower_ascii(std::string_view text, std::string& out) {
  const std::size_t before = out.size();
  out.resize(before + text.size());
  std::ranges::transform(text, &out[before], [](char byte) {
    return static_cast<char>(byte + (static_cast<unsigned char>(byte - 'A') < 26 ? 'a' - 'A' : 0));
  });
}

Rewritten::Rewritten(std::span<const std::string_view> texts, bool (*stays)(std::string_view),
                     const Normalizer& rewrite)
    : texts_(texts.begin(), texts.end()) {
  std::string joined;
  std::vector<std::size_t> chosen;
  for (std::size_t next = 0; rewrite && next < texts.size(); joined.clear(), chosen.clear()) {
    for (; next < texts.size() && joined.size() < kBytesPerCall; ++next) {
      if (stays(texts[next])) continue;
      joined.append(texts[next]).push_back(kBetweenTexts);
      chosen.push_back(next);
    }
    if (chosen.empty()) break;
    std::string_view rest = results_.emplace_back(rewrite(joined));
    for (const std::size_t i : chosen) {
      texts_[i] = rest.substr(0, rest.find(kBetweenTexts));
      rest = rest.substr(texts_[i].size() + 1);
    }
    if (!rest.empty()) throw std::invalid_argument("a sentence is not valid UTF-8");
  }
}

}  // namespace hashgram
