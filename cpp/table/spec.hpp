#pragma once

#include <cstdint>

#include "model/rule.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

// What a table says about its model as a whole. It is plain data, so that a build can send it to
// its workers.
struct TableSpec {
  unsigned order = 0;
  bool closes_sentences = true;  // whether </s> is scored at the end of a sentence
  Rule rule;
  WordId words = 0;
  WordId spellings = 0;  // the words, plus any sentence markers that are not among them
  std::uint64_t text_bytes = 0;

  // The first `model_words` of `all` are the model's words, and the rest are markers.
  void set_vocabulary(const WordList& all, WordId model_words) {
    words = model_words;
    spellings = all.size();
    text_bytes = all.text().size();
  }
};

}  // namespace hashgram
