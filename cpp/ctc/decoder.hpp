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
  bool scores_words;                  // whether the model's tokens are the lexicon's words
  std::optional<Lexicon> lexicon;
  WordId sentence_end = kNoWord;

  [[nodiscard]] const Lexicon* closed_lexicon() const {
    return lexicon && lexicon->is_closed() ? &*lexicon : nullptr;
  }
  // Hotwords match a closed lexicon's words as they are written, and otherwise the labels.
  [[nodiscard]] const Speller& phrase_speller() const {
    const Lexicon* closed = closed_lexicon();
    return closed != nullptr ? closed->text_speller() : alphabet.speller();
  }
};

// What a search is asked for: the best text, its words with their confidence, or an n-best list.
enum class Detail : std::uint8_t { kText, kWords, kBeams };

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
  double hotword_weight;                     // multiplies each hotword's own
  std::vector<State> start_states{};  // one for each component, or none for a sentence's start
};

}  // namespace hashgram::ctc
