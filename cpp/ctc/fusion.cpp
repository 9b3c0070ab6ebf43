#include "ctc/fusion.hpp"

#include <numbers>
#include <stdexcept>

namespace hashgram::ctc {

Fusion::Fusion(const Decoder& decoder, const Settings& settings)
    : decoder_(&decoder),
      settings_(&settings),
      lexicon_(decoder.lexicon ? &*decoder.lexicon : nullptr),
      closed_(decoder.closed_lexicon()),
      hotwords_(settings.hotwords.get()),
      has_model_(!decoder.components.empty()),
      scores_tokens_(has_model_ && !decoder.scores_words),
      log10_weight_(settings.alpha * std::numbers::ln10),
      unknown_cost_(log10_weight_ * settings.unk_score_offset),
      unknown_estimate_(closed_ != nullptr ? kImpossible : settings.unk_score_offset),
      hot_scale_(std::max(settings.hotword_weight, 0.0)),
      largest_word_gain_(std::max(settings.beta, 0.0)),
      largest_hot_gain_(hotwords_ == nullptr ? 0 : hot_scale_ * hotwords_->largest_gain()),
      unknown_slack_(settings.unk_score_offset > 0 || unknown_cost_ > 0 ? -kImpossible : 0),
      contexts_(decoder.components) {}

Beam Fusion::first_beam() {
  std::vector<State> states = settings_->start_states;
  if (states.empty()) {
    for (const Component& component : decoder_->components)
      states.push_back(settings_->lm_score_boundary ? component.scorer->sentence_start() : State{});
  }
  if (states.size() != decoder_->components.size())
    throw std::invalid_argument("lm_start_state must come from a decoder with the same model");
  Beam beam;
  beam.context = contexts_.add(states);
  beam.context_hash = contexts_.hash(beam.context);
  beam.last = decoder_->alphabet.blank();
  return beam;
}

void Fusion::match_written_word(Beam& beam, Lexicon::Entry entry) const {
  std::string codes;
  closed_->text_speller().spell(closed_->text(entry), codes);
  closed_->text_speller().spell(" ", codes);
  match_hotwords(beam, codes);
}

void Fusion::settle(std::span<Beam> beams) {
  while (!debtors_.empty()) {
    const std::size_t count = debtors_.size();
    from_.resize(count);
    words_.resize(count);
    log10_.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
      Debt& debt = debtors_[i].debt;
      from_[i] = beams[debtors_[i].beam].context;
      words_[i] = debt.first != kNoWord ? std::exchange(debt.first, kNoWord) : *debt.rest++;
    }
    const Contexts::Id first = contexts_.size();
    contexts_.step_all(from_, words_, log10_);

    std::size_t left = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Debtor debtor = debtors_[i];
      Beam& beam = beams[debtor.beam];
      const float log10 = std::isfinite(log10_[i]) ? log10_[i] : kLeastLog10;
      beam.earned += log10_weight_ * log10;
      beam.bonus += log10_weight_ * log10;
      beam.context = static_cast<Contexts::Id>(first + i);
      beam.context_hash = contexts_.hash(beam.context);
      if (debtor.debt.rest != debtor.debt.end) debtors_[left++] = debtor;
    }
    debtors_.resize(left);
  }
}

void Fusion::finish(std::span<Beam> beams) {
  for (Beam& beam : beams) {
    double gain = 0;
    if (hotwords_ != nullptr) beam.phrase = hotwords_->end_word(beam.phrase, gain);
    beam.bonus = beam.earned += settings_->hotword_weight * gain;
  }
  settle(beams);

  if (!settings_->lm_score_boundary || decoder_->sentence_end == kNoWord) return;
  Array<Contexts::Id> after_last_word;
  for (std::uint32_t i = 0; i < beams.size(); ++i) {
    after_last_word.push_back(beams[i].context);
    owe(i, {decoder_->sentence_end});
  }
  settle(beams);
  for (std::size_t i = 0; i < beams.size(); ++i) beams[i].context = after_last_word[i];
}

}  // namespace hashgram::ctc
