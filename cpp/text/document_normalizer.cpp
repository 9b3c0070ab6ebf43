#include "text/document_normalizer.hpp"

#include "platform/memory.hpp"
#include "text/rewrite.hpp"
#include "text/utf8.hpp"

namespace hashgram {

void DocumentNormalizer::learn(std::span<const std::string_view> texts,
                               const Normalizer& describe) {
  constexpr std::uint32_t kNew = UINT32_MAX;
  constexpr std::uint64_t kTopBits = 0x8080808080808080;
  const bool knows_ascii = !known_.empty();
  std::vector<std::string_view> distinct;
  for (std::string_view text : texts) {
    while (!text.empty()) {
      const auto [bytes, code] = first_utf8_character(text);
      if (code >= places_.size()) places_.resize(code + 1, kNew);
      if (places_[code] == kNew) {
        places_[code] = static_cast<std::uint32_t>(known_.size() + distinct.size());
        distinct.push_back(text.substr(0, bytes));
      }
      text.remove_prefix(bytes);
      while (knows_ascii && text.size() >= 8 &&
             (load_unaligned<std::uint64_t>(text.data()) & kTopBits) == 0)
        text.remove_prefix(8);
    }
  }
  const Rewritten described(distinct, [](std::string_view) { return false; }, describe);
  for (const std::string_view text : described.texts())
    known_.push_back({static_cast<Role>(text.at(0)), std::string(text.substr(1))});
}

DocumentNormalizer::DocumentNormalizer(const Normalizer& describe) {
  std::string ascii;
  for (int code = 0; code < 0x80; ++code) ascii.push_back(static_cast<char>(code));
  learn(std::array<std::string_view, 1>{ascii}, describe);
  for (char32_t code = 0; code < 0x80; ++code) {
    const auto& [role, replacement] = character(code);
    if (role != Role::kDigit && role != Role::kNeedsHost && replacement.size() == 1)
      simple_[code] = replacement[0];
  }
}

std::size_t DocumentNormalizer::end_of_digits(std::string_view text, std::size_t at) const {
  while (at < text.size()) {
    const auto [bytes, code] = first_utf8_character(text.substr(at));
    if (character(code).role != Role::kDigit) break;
    at += bytes;
  }
  return at;
}

bool DocumentNormalizer::append(std::string_view text, std::string& out) const {
  const auto is_stripped = [&](Utf8Character c) {
    return character(c.code).role == Role::kStripped;
  };
  while (!text.empty() && is_stripped(first_utf8_character(text)))
    text.remove_prefix(first_utf8_character(text).bytes);
  while (!text.empty() && is_stripped(last_utf8_character(text)))
    text.remove_suffix(last_utf8_character(text).bytes);

  const std::size_t before = out.size();
  std::size_t size = before;
  out.resize(size + text.size());
  for (std::size_t at = 0; at < text.size();) {
    char* to = out.data();
    for (char byte = 0;
         at < text.size() && (byte = simple_[static_cast<unsigned char>(text[at])]) != 0; ++at)
      to[size++] = byte;
    if (at == text.size()) break;
    const auto [bytes, code] = first_utf8_character(text.substr(at));
    const auto& [role, replacement] = character(code);
    if (role == Role::kNeedsHost) {
      out.resize(before);
      return false;
    }
    at += bytes;
    if (role == Role::kDigit && (at = end_of_digits(text, at)) < text.size()) {
      const Utf8Character next = first_utf8_character(text.substr(at));
      const std::size_t end =
          character(next.code).role == Role::kSeparator ? end_of_digits(text, at + next.bytes) : 0;
      if (end > at + next.bytes) at = end;
    }
    if (const std::size_t needed = size + replacement.size() + text.size() - at;
        needed > out.size())
      out.resize(needed + 64);
    for (const char byte : replacement) out[size++] = byte;
  }
  out.resize(size);
  return true;
}

}  // namespace hashgram
