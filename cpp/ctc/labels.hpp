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

struct Label {
  bool opens;        // whether a word ends before it
  bool may_open;     // whether a word of a closed lexicon may end before it
  bool closes;       // whether a word ends after it
  std::string text;  // as a transcript shows it; empty for a space and for silent labels
  // The label as the lexicon spells it, and as hotwords do, with a space wherever one may start or
  // end. Alphabet turns these two from text into codes.
  std::string word_codes;
  std::string phrase_codes;
  std::array<std::vector<WordId>, 3> tokens;  // by Position, for a model of tokens

  // Alphabet works out the rest.
  bool has_edge = false;         // whether a word or a hotword may start or end at it
  std::uint32_t characters = 0;  // in its text
  // A word's hash becomes hash * multiplier + addend when this label is appended. So the hash does
  // not depend on how labels divide the word.
  std::uint64_t multiplier = 1;
  std::uint64_t addend = 0;
};

constexpr std::uint64_t kTextHashBase = 0x9E3779B97F4A7C15;

class Alphabet {
 public:
  // With `hash_pieces`, texts that labels divide differently get different hashes, since a model of
  // pieces scores them differently.
  Alphabet(std::vector<Label> labels, LabelId blank, bool hash_pieces);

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
