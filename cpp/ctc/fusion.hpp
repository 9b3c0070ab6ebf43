// Shallow fusion: what the language model and the hotwords add to a beam's score.
#pragma once

#include <span>

#include "ctc/beam.hpp"
#include "ctc/decoder.hpp"

namespace hashgram::ctc {

// What is ruled out gets the score that ARPA files write for that. So some beam always lives on,
// and a weight of 0 does not give NaN.
inline constexpr float kLeastLog10 = -99;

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

  // The ways in which a beam can take a label: kGoesOn if that ends no word, and then each entry of
  // the lexicon as which its word can end. The last is followed by kNoWay.
  using Way = Lexicon::Entry;
  static constexpr Way kNoWay = Lexicon::kNoEntry;
  static constexpr Way kGoesOn = kNoWay - 1;

  [[nodiscard]] Way first_way(const Beam& beam, const Label& label) const {
    return beam.word_length > 0 && (label.opens || beam.at_edge) ? first_ending(beam) : kGoesOn;
  }
  [[nodiscard]] Way next_way(const Beam& beam, const Label& label, Way way) const {
    if (closed_ == nullptr) return kNoWay;
    if (way != kGoesOn) return next_ending(way);
    return label.may_open && beam.word_length > 0 ? first_ending(beam) : kNoWay;
  }
  [[nodiscard]] Way first_ending(const Beam& beam) const {
    return lexicon_ == nullptr ? 0 : lexicon_->first_entry(beam.word);
  }
  [[nodiscard]] Way next_ending(Way way) const {
    return closed_ == nullptr ? kNoWay : closed_->next_homophone(way);
  }
  // Whether the closed lexicon lets a beam take a label.
  [[nodiscard]] bool allows(const Beam& beam, const Label& label) const {
    for (Way way = first_way(beam, label); way != kNoWay; way = next_way(beam, label, way)) {
      const Trie::Node from = way == kGoesOn ? beam.word : Trie::kRoot;
      if (closed_->trie().walk(from, label.word_codes) != Trie::kNowhere) return true;
    }
    return false;
  }

  // The first stage, for a label. It sets all but the beam's acoustic scores and trail. The bonus
  // of a beam that the lexicon rules out is kImpossible.
  Debt append(Beam& beam, const Label& label, Way way) const {
    Debt debt;
    if (way != kGoesOn) debt.first = end_word(beam, way);
    if (label.characters > 0) {
      if (lexicon_ != nullptr) {
        beam.word = lexicon_->trie().walk(beam.word, label.word_codes);
        lexicon_->trie().prefetch_node(beam.word);
      }
      if (scores_tokens_) debt = charge_tokens(beam, label);
      beam.word_hash = beam.word_hash * label.multiplier + label.addend;
      beam.word_length += label.characters;
      beam.has_text = true;
      beam.at_edge = label.closes;
    }

    double estimate = 0;
    bool expected =
        lexicon_ == nullptr || beam.word_length == 0 || lexicon_->begins_known_word(beam.word);
    if (hotwords_ != nullptr) {
      match_hotwords(beam, label.phrase_codes);
      estimate = hot_scale_ * hotwords_->credit(beam.phrase);
      beam.credit = static_cast<float>(estimate);
      expected = expected || (closed_ == nullptr && beam.phrase != Trie::kNowhere);
    }
    // Whether a word is expected cannot be predicted, so it takes no branch.
    const std::array unknown{unknown_estimate_ * (std::max(beam.word_length, 6U) * (1 / 6.0)), 0.0};
    beam.bonus = beam.earned + estimate + unknown[expected ? 1 : 0];
    return debt;
  }

  // A quick bound on the bonus that append() would give.
  [[nodiscard]] double bonus_bound(const Beam& beam, const Label& label) const {
    // Inside a word that is part of no hotword, the estimate can only fall.
    const bool may_match =
        (hotwords_ != nullptr) & ((beam.phrase != Trie::kNowhere) | label.has_edge);
    const std::array bounds{beam.bonus, beam.earned + largest_word_gain_};
    return bounds[label.has_edge | beam.at_edge | may_match] + largest_hot_gain_ * may_match +
           unknown_slack_;
  }

  // Whatever follows adds the same score to beams for which this is equal. That holds for all the
  // spellings that begin no word of the model.
  [[nodiscard]] std::uint64_t future_key(const Beam& beam) const {
    const std::uint64_t rest = std::uint64_t{beam.phrase} << 32 | beam.last << 2 |
                               (beam.has_text ? 2 : 0) | (beam.at_edge ? 1 : 0);
    return (std::uint64_t{beam.context_hash} << 32 | beam.word) + rest * kTextHashBase +
           (has_model_ ? 0 : beam.word_hash);
  }

  // The first stage, for a word's end. Returns the word that the model must score, or kNoWord.
  WordId end_word(Beam& beam, Lexicon::Entry entry) const {
    std::uint64_t hash = beam.word_hash;
    if (closed_ != nullptr) {
      // A word's spellings are summed, unless the model scores them differently.
      hash = closed_->hash(entry) + (scores_tokens_ ? hash : 0);
      if (hotwords_ != nullptr) match_written_word(beam, entry);
    }
    drop_word(beam);
    beam.text_hash = (std::rotl(beam.text_hash, 29) + hash + 1) * 0xD6E8FEB86659FD93;
    // Without a model, beams are still kept apart by their last word.
    if (!has_model_) beam.context_hash = static_cast<std::uint32_t>(hash ^ hash >> 32);
    if (!decoder_->scores_words) return kNoWord;
    beam.earned += settings_->beta + (lexicon_->is_known(entry) ? 0 : unknown_cost_);
    return lexicon_->id(entry);
  }
  static void drop_word(Beam& beam) {
    beam.word = Trie::kRoot;
    beam.word_hash = beam.word_length = 0;
    beam.at_edge = true;
  }

  // Queues a beam's debt for the second stage.
  void owe(std::uint32_t beam, const Debt& debt) {
    if (!debt.empty()) debtors_.push_back({beam, debt});
  }
  // The second stage.
  void settle(std::span<Beam> beams);

  // Scores the end of the sentence, for beams whose words have all ended. Their contexts stay
  // those after the last word.
  void finish(std::span<Beam> beams);

  Contexts& contexts() { return contexts_; }

 private:
  struct Debtor {
    std::uint32_t beam;
    Debt debt;
  };

  void match_hotwords(Beam& beam, std::string_view codes) const {
    double gain = 0;
    beam.phrase = hotwords_->advance(beam.phrase, codes, gain);
    beam.earned += settings_->hotword_weight * gain;
  }
  void match_written_word(Beam& beam, Lexicon::Entry entry) const;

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
  const Lexicon* closed_;
  const Hotwords* hotwords_;
  bool has_model_;
  bool scores_tokens_;
  double log10_weight_;
  double unknown_cost_;
  double unknown_estimate_;
  double hot_scale_;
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
