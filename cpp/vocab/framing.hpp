// Adds sentence boundaries to word ids, which makes them a stream of tokens. Training and scoring
// both use this, so they agree.
#pragma once

#include "vocab/encoder.hpp"

namespace hashgram {

struct Framing {
  bool bos = true;
  bool eos = true;
  bool keep_empty = true;
  // If true, "<s>" and "</s>" in the text are ordinary words, as in KenLM. If false, a leading
  // "<s>" and a trailing "</s>" are the sentence's own boundaries, and any others are unknown
  // words.
  bool literal_markers = false;
  // Whether those boundaries may be repeated, as NLTK pads a sentence for training.
  bool padded = false;
};

struct TokenStream {
  Array<Token> tokens;
  Array<std::size_t> starts;  // where each sentence starts, plus one final end

  [[nodiscard]] std::size_t sentences() const { return starts.size() - 1; }
};

void frame(const EncodedView& encoded, const Boundaries& boundaries, const Framing& framing,
           TokenStream& stream);

}  // namespace hashgram
