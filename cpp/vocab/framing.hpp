// Word ids to a stream of tokens with sentence boundaries, by one rule in training and scoring.
#pragma once

#include "vocab/encoder.hpp"

namespace hashgram {

struct Framing {
  bool bos = true;
  bool eos = true;
  bool keep_empty = true;
  // Take "<s>" and "</s>" in the text as ordinary words, as KenLM does. Otherwise a leading "<s>"
  // and a trailing "</s>" are the sentence's own boundaries, and any others are unknown words.
  bool literal_markers = false;
};

struct TokenStream {
  Array<Token> tokens;
  Array<std::size_t> starts;  // where each sentence opens, then the number of tokens

  [[nodiscard]] std::size_t sentences() const { return starts.size() - 1; }
};

void frame(const EncodedView& encoded, const Boundaries& boundaries, const Framing& framing,
           TokenStream& stream);

}  // namespace hashgram
