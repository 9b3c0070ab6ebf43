// What a search is given: the parts that all calls share, and the settings of one call.
#pragma once

#include <memory>
#include <optional>

#include "ctc/contexts.hpp"
#include "ctc/hotwords.hpp"
#include "ctc/labels.hpp"
#include "ctc/lexicon.hpp"

namespace hashgram::ctc {

// It never changes, so threads may share it.
struct Decoder {
  Alphabet alphabet;
  std::vector<Component> components;  // none, if there is no language model
  std::optional<Lexicon> lexicon;     // only for a model of words
  WordId sentence_end = kNoWord;
};

// The names are pyctcdecode's, and docs/decoding.md explains them.
struct Settings {
  double alpha;
  double beta;
  double unk_score_offset;
  bool lm_score_boundary;
  std::size_t beam_width;
  double beam_prune_logp;
  double token_min_logp;
  bool prune_history;
  std::shared_ptr<const Hotwords> hotwords;  // may be null
  double hotword_weight;
  std::vector<State> start_states{};  // one for each component, or none for a sentence's start
};

}  // namespace hashgram::ctc
