// Tokenizers for raw text. Each appends a sentence's tokens to `out`, with spaces between them.
// <s>, </s> and <unk> stay whole, unless the text is taken `verbatim`.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/nfc.hpp"

namespace hashgram {

// Makes each code point a token. Whitespace becomes "▁", except at the ends of the sentence, where
// it is dropped. With `verbatim`, none is dropped, and all but a space is spelled as "<0x0A>" is.
void split_characters(std::string_view sentence, bool verbatim, std::string& out);

enum class CharacterClass : std::uint8_t { kSymbol, kLetter, kDigit, kMark, kSpace };

// Makes each run of letters and digits a token. The run may include an apostrophe between letters,
// and a point or comma between digits. Every other symbol is a token by itself. Code points beyond
// the end of `classes` count as letters.
void split_punctuation(std::string_view sentence, std::span<const CharacterClass> classes,
                       bool verbatim, std::string& out);

// Applies the normalizer, if there is one, and then one of the two tokenizers above.
struct Splitter {
  std::vector<CharacterClass> classes;  // if empty, the text is split into characters
  Normalizer normalizer;
  bool verbatim = false;

  void operator()(std::string_view sentence, std::string& out) const;
  // Splits a sentence that has been normalized already.
  void split(std::string_view sentence, std::string& out) const;
};

}  // namespace hashgram
