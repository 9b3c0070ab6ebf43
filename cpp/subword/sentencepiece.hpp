// SentencePiece's unigram and BPE models.
#pragma once

#include <memory>

#include "subword/sentencepiece_file.hpp"
#include "subword/unigram.hpp"

namespace hashgram {

// Returns null for a model that only the library can run. A unigram model needs its `arithmetic`.
std::unique_ptr<SubwordModel> sentencepiece_model(const SentencePieceFile& file,
                                                  std::optional<Arithmetic> arithmetic);

}  // namespace hashgram
