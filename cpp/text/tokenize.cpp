#include "text/tokenize.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "text/lines.hpp"
#include "text/utf8.hpp"

namespace hashgram {
namespace {

// Returns the length of the special word that starts the text, or 0 if none does.
std::size_t special_word(std::string_view text) {
  if (text[0] != '<') return 0;
  for (const std::string_view word : {"<s>", "</s>", "<unk>"}) {
    if (text.starts_with(word)) return word.size();
  }
  return 0;
}

// For each ASCII character, the first four bytes hold its token and a space, and the fifth holds
// their length.
constexpr auto kSpelledOut = [] {
  std::array<std::array<char, 8>, 128> table{};
  for (int code = 0; code < 128; ++code) {
    const auto byte = static_cast<char>(code);
    table[code] = is_whitespace(byte) ? std::array<char, 8>{'\xE2', '\x96', '\x81', ' ', 4}
                                      : std::array<char, 8>{byte, ' ', 0, 0, 2};
  }
  return table;
}();

void split_every_character(std::string_view text, std::string& out) {
  for (std::size_t bytes = 0; !text.empty(); text.remove_prefix(bytes)) {
    bytes = first_utf8_character(text).bytes;
    out.append(is_whitespace(text[0]) ? whitespace_name(text[0]) : text.substr(0, bytes));
    out.push_back(' ');
  }
}

}  // namespace

void split_characters(std::string_view sentence, bool verbatim, std::string& out) {
  if (verbatim) return split_every_character(sentence, out);
  sentence = trim(sentence);
  if (sentence.starts_with("<s>")) {
    out += "<s> ";
    sentence = trim(sentence.substr(3));
  }
  const bool closed = sentence.ends_with("</s>");
  if (closed) sentence = trim(sentence.substr(0, sentence.size() - 4));

  const std::size_t before = out.size();
  out.resize(before + 4 * sentence.size());
  char* at = &out[before];
  while (!sentence.empty()) {
    if (const auto byte = static_cast<unsigned char>(sentence[0]); byte < 0x80 && byte != '<') {
      std::memcpy(at, kSpelledOut[byte].data(), 4);  // a table avoids a branch at each space
      at += kSpelledOut[byte][4];
      sentence.remove_prefix(1);
      continue;
    }
    const std::size_t bytes =
        std::max(first_utf8_character(sentence).bytes, special_word(sentence));
    for (const char byte : sentence.substr(0, bytes)) *at++ = byte;
    *at++ = ' ';
    sentence.remove_prefix(bytes);
  }
  out.resize(at - out.data());
  if (closed) out += "</s>";
}

void split_punctuation(std::string_view sentence, std::span<const CharacterClass> classes,
                       bool verbatim, std::string& out) {
  using enum CharacterClass;
  const auto class_of = [&](char32_t code) {
    return code < classes.size() ? classes[code] : kLetter;
  };
  const std::size_t before = out.size();
  out.resize(before + 2 * sentence.size());
  char* at = &out[before];
  CharacterClass previous = kSpace;
  while (!sentence.empty()) {
    // Letters, digits and spaces in ASCII need no branch, which each word's end would mispredict.
    if (const auto byte = static_cast<unsigned char>(sentence[0]);
        byte < 0x80 && classes[byte] != kSymbol) {
      const bool is_kept = classes[byte] != kSpace;
      *at = ' ';
      at += is_kept & ((previous == kSymbol) | (previous == kSpace));
      *at = sentence[0];
      at += is_kept;
      previous = classes[byte];
      sentence.remove_prefix(1);
      continue;
    }
    auto [bytes, code] = first_utf8_character(sentence);
    CharacterClass current = class_of(code);
    if (current == kSymbol) {
      if (!verbatim) bytes = std::max(bytes, special_word(sentence));
      const bool joins = previous == kLetter ? code == '\'' || code == U'’'
                                             : previous == kDigit && (code == '.' || code == ',');
      if (joins && bytes < sentence.size() &&
          class_of(first_utf8_character(sentence.substr(bytes)).code) == previous) {
        current = previous;
      }
    }
    if (current == kMark && previous == kSpace) current = kLetter;
    if (current != kSpace) {
      if (current != kMark && (current == kSymbol || previous == kSymbol || previous == kSpace))
        *at++ = ' ';
      for (const char byte : sentence.substr(0, bytes)) *at++ = byte;
    }
    if (current != kMark) previous = current;
    sentence.remove_prefix(bytes);
  }
  out.resize(at - out.data());
}

void Splitter::operator()(std::string_view sentence, std::string& out) const {
  std::string composed;
  if (normalizer && !is_surely_nfc(sentence)) sentence = composed = normalizer(sentence);
  split(sentence, out);
}

void Splitter::split(std::string_view sentence, std::string& out) const {
  classes.empty() ? split_characters(sentence, verbatim, out)
                  : split_punctuation(sentence, classes, verbatim, out);
}

}  // namespace hashgram
