// Tokenizers for raw text. Each appends a sentence's tokens to `out`, with spaces between them.
// <s>, </s> and <unk> stay whole.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/nfc.hpp"

namespace hashgram {

// A token for each code point. Whitespace becomes "▁", but at the sentence's ends it is dropped.
void split_characters(std::string_view sentence, std::string& out);

enum class CharacterClass : std::uint8_t { kSymbol, kLetter, kDigit, kMark, kSpace };

// A run of letters and digits is a token, with any apostrophe between letters and any point or
// comma between digits. Each other symbol is a token. Code points past `classes` are letters.
void split_punctuation(std::string_view sentence, std::span<const CharacterClass> classes,
                       std::string& out);

// Applies one of the two, after the normalizer if there is one.
struct Splitter {
  std::vector<CharacterClass> classes;  // none, to split characters
  Normalizer normalizer;

  void operator()(std::string_view sentence, std::string& out) const;
};

}  // namespace hashgram
