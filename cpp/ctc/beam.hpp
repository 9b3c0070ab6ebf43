#pragma once

#include "ctc/contexts.hpp"
#include "ctc/hotwords.hpp"
#include "ctc/log_add.hpp"
#include "ctc/trail.hpp"

namespace hashgram::ctc {

// A text so far, with all the alignments that spell it and end with the same label. Scores are
// natural logarithms.
struct Beam {
  // Acoustic scores: of the alignments that end in a blank, of the others, and of both together.
  double blank = 0;
  double nonblank = kImpossible;
  double acoustic = 0;

  double earned = 0;  // from the language model and hotwords, for what is finished
  double bonus = 0;   // that, and the estimate for what is unfinished

  std::uint64_t text_hash = 0;     // of the finished words
  std::uint64_t word_hash = 0;     // of the unfinished word
  std::uint32_t context_hash = 0;  // of the words that can still affect a score
  Contexts::Id context = 0;
  Trie::Node word = Trie::kRoot;  // the unfinished word, in the lexicon
  std::uint32_t word_length = 0;  // in characters
  Hotwords::Node phrase = Trie::kRoot;

  LabelId last = 0;
  Trail::Id tip = Trail::kRoot;
  std::uint32_t end_frame = 0;  // the frame after the text's last label ended
  float credit = 0;             // the part of `bonus` that an unfinished hotword may yet lose
  bool has_text = false;
  bool last_has_text = false;
  bool at_edge = true;  // whether the next label with text must start a word

  // Beams with the same last label are the same beam if this is equal.
  [[nodiscard]] std::uint64_t text_key() const { return text_hash + word_hash; }
  [[nodiscard]] double score() const { return acoustic + bonus; }
  // Without the estimates, which no final score has.
  [[nodiscard]] double earned_score() const { return acoustic + earned; }
  // Pruning is measured from this, so that a hotword that then fails has not pushed out the rest.
  [[nodiscard]] double sure_score() const { return score() - credit; }
};

}  // namespace hashgram::ctc
