// The regular expressions with which byte-level tokenizers cut a text into words, written by hand.
#pragma once

#include <bitset>
#include <vector>

#include "subword/model.hpp"

namespace hashgram {

// How the expressions see a character. kDoubtful is for one that the library might see otherwise.
enum class PatternClass : std::uint8_t { kSymbol, kLetter, kNumber, kSpace, kDoubtful, kEnd };

// text/subwords/huggingface.py has the expressions.
enum class Expression : std::uint8_t { kGpt2, kGpt2AfterDigits, kGpt4, kQwen };

struct WordPattern {
  Expression expression;
  std::vector<PatternClass> classes;  // by code point; those beyond it are doubtful
  // For two bytes, whether a piece may have the one after the other. If not, a word is cut further,
  // before a character that is not ASCII.
  std::bitset<1 << 16> neighbours;

  // Cuts the first `size` bytes of the chunks' text. Returns false at a doubtful character.
  [[nodiscard]] bool cut(std::size_t size, Chunks& chunks) const;
};

}  // namespace hashgram
