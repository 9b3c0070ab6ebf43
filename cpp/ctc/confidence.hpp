// How likely each word of a transcript is to be right.
#pragma once

#include "ctc/frames.hpp"
#include "ctc/trail.hpp"

namespace hashgram::ctc {

// The transcript must be that of a search of these logits, with Detail::kWords.
std::vector<double> word_confidences(const Alphabet& alphabet, const Transcript& transcript,
                                     const Logits& logits, bool probabilities);

}  // namespace hashgram::ctc
