#include "model/relabel.hpp"

#include <memory>

#include "vocab/normalizing_word_map.hpp"

namespace hashgram {
namespace {

// Puts a different word map in front of another scorer's n-grams.
class RelabelledScorer final : public Scorer {
 public:
  // The word map must give the same ids as the scorer's own.
  RelabelledScorer(const Scorer& scorer, std::shared_ptr<const WordMap> word_map)
      : scorer_(&scorer), word_map_(std::move(word_map)) {}

  [[nodiscard]] unsigned order() const override { return scorer_->order(); }
  [[nodiscard]] Rule rule() const override { return scorer_->rule(); }
  [[nodiscard]] const WordMap& word_map() const override { return *word_map_; }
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
  std::shared_ptr<const WordMap> word_map_;
};

struct Respelled {
  Respelled(WordList words, const WordMap& old)
      : spellings(with_markers(std::move(words))),
        vocabulary(spellings, old.size(), old.boundaries().end != kNoWord) {}
  WordList spellings;
  DraftVocabulary vocabulary;
};

}  // namespace

std::unique_ptr<Scorer> with_normalizer(const Scorer& scorer, Normalizer normalizer,
                                        bool index_other_forms) {
  return std::make_unique<RelabelledScorer>(
      scorer, std::make_shared<NormalizingWordMap>(scorer.word_map(), std::move(normalizer),
                                                   index_other_forms));
}

std::unique_ptr<Scorer> with_spellings(const Scorer& scorer, WordList words) {
  const auto owner = std::make_shared<Respelled>(std::move(words), scorer.word_map());
  return std::make_unique<RelabelledScorer>(
      scorer, std::shared_ptr<const WordMap>(owner, &*owner->vocabulary));
}

}  // namespace hashgram
