#pragma once

#include <memory>

#include "model/scorer.hpp"

namespace hashgram {

// Another scorer's n-grams, behind a lexicon that finds or spells their words differently.
class RelabelledScorer final : public Scorer {
 public:
  // The lexicon must give the same ids as the scorer's own. `scorer` must outlive this object.
  RelabelledScorer(const Scorer& scorer, std::shared_ptr<const Lexicon> lexicon)
      : scorer_(&scorer), lexicon_(std::move(lexicon)) {}

  [[nodiscard]] unsigned order() const override { return scorer_->order(); }
  [[nodiscard]] const Lexicon& lexicon() const override { return *lexicon_; }
  [[nodiscard]] std::vector<std::uint64_t> ngram_counts() const override {
    return scorer_->ngram_counts();
  }
  void score(std::span<const Token> tokens, Matches& matches) const override {
    scorer_->score(tokens, matches);
  }
  [[nodiscard]] State sentence_start() const override { return scorer_->sentence_start(); }
  Step step(const State& in, WordId word, State& out) const override {
    return scorer_->step(in, word, out);
  }

 private:
  const Scorer* scorer_;
  std::shared_ptr<const Lexicon> lexicon_;
};

}  // namespace hashgram
