// What each column of the logits means to the search.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "ctc/trie.hpp"
#include "vocab/ids.hpp"

namespace hashgram::ctc {

using LabelId = std::uint32_t;

// Where a label's text falls. A model of tokens may spell it differently in each place.
enum Position : std::uint8_t { kInsideWord, kStartsWord, kStartsSentence };

struct LabelSpec {
  std::string text;        // as a transcript shows it; empty for a space and for silent labels
  std::string word_key;    // as the model's words spell it
  std::string phrase_key;  // as hotwords spell it, with a space wherever a hotword may start or end
  bool opens = false;      // whether a word ends before it
  bool stands_alone = false;                  // whether it is an unknown word by itself
  std::array<std::vector<WordId>, 3> tokens;  // by Position, for a model of tokens
};

struct Label {
  bool opens;
  bool stands_alone;
  bool has_edge;             // whether a word or a hotword may start or end at it
  std::uint32_t characters;  // in its text
  // A text's hash becomes hash * multiplier + addend when this label is appended. So the hash does
  // not depend on how labels divide the text.
  std::uint64_t multiplier = 1;
  std::uint64_t addend = 0;
  std::string word_codes;
  std::string phrase_codes;
  std::string text;
  std::array<std::vector<WordId>, 3> tokens;
};

constexpr std::uint64_t kTextHashBase = 0x9E3779B97F4A7C15;
constexpr std::uint64_t hash_with_byte(std::uint64_t hash, unsigned char byte) {
  return hash * kTextHashBase + byte + 1;
}

class Alphabet {
 public:
  // With `hash_pieces`, texts that labels divide differently get different hashes, since a model of
  // pieces scores them differently.
  Alphabet(const std::vector<LabelSpec>& specs, LabelId blank, bool hash_pieces);

  [[nodiscard]] LabelId size() const { return static_cast<LabelId>(labels_.size()); }
  [[nodiscard]] LabelId blank() const { return blank_; }
  const Label& operator[](LabelId id) const { return labels_[id]; }
  [[nodiscard]] const Speller& speller() const { return speller_; }

 private:
  Speller speller_;
  std::vector<Label> labels_;
  LabelId blank_;
};

}  // namespace hashgram::ctc
