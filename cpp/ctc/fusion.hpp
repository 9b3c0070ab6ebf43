// Shallow fusion: what the language model and the hotwords add to a beam's score.
#pragma once

#include <span>

#include "ctc/beam.hpp"
#include "ctc/decoder.hpp"

namespace hashgram::ctc {

// A beam is scored in two stages. The first adds all but the model's probabilities, which can only
// lower the score, so a beam that is hopeless already never costs a look at the n-grams. The second
// looks up the probabilities of many beams together.
class Fusion {
 public:
  // The words whose probabilities a beam still lacks: `first`, unless that is kNoWord, then `rest`.
  struct Debt {
    WordId first = kNoWord;
    const WordId* rest = nullptr;
    const WordId* end = nullptr;

    [[nodiscard]] bool empty() const { return first == kNoWord && rest == end; }
  };

  // Both arguments must outlive this object.
  Fusion(const Decoder& decoder, const Settings& settings);

  [[nodiscard]] Beam first_beam();

  // The first stage, for a label. It sets all but the beam's acoustic scores, text hash and trail.
  Debt append(Beam& beam, const Label& label, bool ends_word) const {
    Debt debt;
    if (ends_word) debt.first = end_word(beam);
    if (label.characters > 0) {
      if (lexicon_ != nullptr) {
        beam.word = lexicon_->trie().walk(beam.word, label.word_codes);
      } else if (has_model_) {
        debt = charge_tokens(beam, label);
      }
      beam.word_hash = static_cast<std::uint32_t>(beam.word_hash * label.multiplier + label.addend);
      beam.word_length += label.characters;
      beam.has_text = true;
    }
    if (label.stands_alone && end_word(beam) != kNoWord) {
      debt.rest = &kUnknown;
      debt.end = &kUnknown + 1;
    }

    double estimate = 0;
    bool expected =
        lexicon_ == nullptr || beam.word_length == 0 || lexicon_->begins_known_word(beam.word);
    if (hotwords_ != nullptr) {
      unsigned matches = 0;
      beam.phrase = hotwords_->advance(beam.phrase, label.phrase_codes, matches);
      beam.earned += settings_->hotword_weight * matches;
      estimate = settings_->hotword_weight * hotwords_->share(beam.phrase);
      beam.credit = static_cast<float>(std::max(estimate, 0.0));
      expected = expected || beam.phrase != Trie::kNowhere;
    }
    if (!expected) estimate += settings_->unk_score_offset * std::max(1.0, beam.word_length / 6.0);
    beam.bonus = beam.earned + estimate;
    return debt;
  }

  // A quick bound on the bonus that append() would give, for a label that ends at most one word.
  [[nodiscard]] double bonus_bound(const Beam& beam, const Label& label) const {
    // Inside a word that is part of no hotword, the estimate can only fall.
    const bool may_match =
        (hotwords_ != nullptr) & ((beam.phrase != Trie::kNowhere) | label.has_edge);
    const bool at_edge = label.has_edge | (beam.word_length == 0);
    const std::array bounds{beam.bonus, beam.earned + largest_word_gain_};
    return bounds[at_edge | may_match] + largest_hot_gain_ * may_match + unknown_slack_;
  }

  // Queues a beam's debt for the second stage.
  void owe(std::uint32_t beam, const Debt& debt) {
    if (!debt.empty()) debtors_.push_back({beam, debt});
  }
  // The second stage.
  void settle(std::span<Beam> beams);

  // Scores the last word of each beam, and the end of the sentence. Their contexts stay those after
  // the last word.
  void finish(std::span<Beam> beams);

  Contexts& contexts() { return contexts_; }

 private:
  struct Debtor {
    std::uint32_t beam;
    Debt debt;
  };

  // Returns the word that the model must score, or kNoWord.
  WordId end_word(Beam& beam) const {
    const Trie::Node node = std::exchange(beam.word, Trie::kRoot);
    const std::uint32_t word_hash = std::exchange(beam.word_hash, 0);
    beam.word_length = 0;
    // Without a model, beams are still kept apart by their last word.
    if (!has_model_) beam.context_hash = word_hash;
    if (lexicon_ == nullptr) return kNoWord;
    beam.earned += settings_->beta + (lexicon_->is_known_word(node) ? 0 : unknown_cost_);
    return lexicon_->word_at(node);
  }

  Debt charge_tokens(Beam& beam, const Label& label) const {
    const Position position = beam.word_length > 0 ? kInsideWord
                              : beam.has_text      ? kStartsWord
                                                   : kStartsSentence;
    if (position != kInsideWord) beam.earned += settings_->beta;
    const std::vector<WordId>& tokens = label.tokens[position];
    for (const WordId token : tokens) beam.earned += token == kUnknown ? unknown_cost_ : 0;
    return {kNoWord, tokens.data(), tokens.data() + tokens.size()};
  }

  const Decoder* decoder_;
  const Settings* settings_;
  const Lexicon* lexicon_;
  const Hotwords* hotwords_;
  bool has_model_;
  double log10_weight_;
  double unknown_cost_;
  double largest_word_gain_;
  double largest_hot_gain_;
  double unknown_slack_;  // infinite if the settings reward unknown words, which no bound expects

  Contexts contexts_;
  Array<Debtor> debtors_;
  Array<Contexts::Id> from_;
  Array<WordId> words_;
  Array<float> log10_;
};

}  // namespace hashgram::ctc
