// Hugging Face's byte-level BPE tokenizers, such as those of GPT-2, Llama 3 and Qwen.
#pragma once

#include <memory>
#include <string>

#include "subword/word_pattern.hpp"

namespace hashgram {

struct ByteLevelSettings {
  std::vector<std::string_view> pieces;   // by id, with a character for each byte, as in "Ġthe"
  std::vector<std::string_view> merges;   // in order; each is two pieces with a space between
  std::vector<std::string> added_tokens;  // a text that has one is declined
  Expression expression = Expression::kGpt2;
  std::vector<PatternClass> classes;
  bool add_prefix_space = false;
  bool ignore_merges = false;  // a word that is a piece is taken whole
  bool needs_nfc = false;      // a text that may not be in NFC is declined
};

// Throws std::invalid_argument if a merge names a piece that is missing.
std::unique_ptr<SubwordModel> byte_level_model(const ByteLevelSettings& settings);

}  // namespace hashgram
