#include "query/mass.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "platform/parallel.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kFewWords = 16;  // so many are quickest to score one by one
constexpr std::size_t kTokensAtOnce = 1 << 14;
constexpr std::size_t kContextsAtOnce = 1 << 18;

double from_log10(float log10) { return std::exp(log10 * std::numbers::ln10_v<float>); }

// Scores each word of the set after each context, many at a time.
class DirectSums {
 public:
  DirectSums(const Scorer& scorer, std::span<const WordId> set, std::span<const double> weights)
      : scorer_(scorer), set_(set), weights_(weights) {}

  void add(std::span<const WordId> context, double& mass) {
    for (const WordId word : set_) {
      tokens_.push_back(kNoWord);
      tokens_.append(context.begin(), context.end());
      asked_.push_back({tokens_.size(), &mass});
      tokens_.push_back(word);
    }
    if (tokens_.size() >= kTokensAtOnce) finish();
  }

  void finish() {
    scorer_.score(tokens_, matches_);
    for (const auto [at, mass] : asked_)
      *mass += weights_[tokens_[at]] * from_log10(matches_.log10[at]);
    tokens_.clear();
    asked_.clear();
    poll_interrupt();
  }

 private:
  struct Question {
    std::size_t at;  // in tokens_
    double* mass;
  };

  const Scorer& scorer_;
  std::span<const WordId> set_;
  std::span<const double> weights_;
  Array<Token> tokens_;
  Array<Question> asked_;
  Matches matches_;
};

// Under ARPA's rule, only the words that are stored after a context need a look. The others have
// the mass that they had after its suffix, times its backoff. Contexts are sorted, so that those
// with the same suffix share its sum.
class BackoffSums {
 public:
  BackoffSums(const Scorer& scorer, const Predictor* predictor, std::span<const WordId> set,
              std::span<const double> weights)
      : scorer_(scorer), predictor_(predictor), weights_(weights), levels_(scorer.order()) {
    for (Level& level : levels_) level.terms.resize(weights.size());
    score_followers({}, set);
    for (const WordId word : set) levels_[0].mass += levels_[0].terms[word];
  }

  void add(std::span<const WordId> context, double& mass) {
    State state;
    for (const WordId word : context) scorer_.step(state, word, state);
    asked_.push_back({state, &mass});
    if (asked_.size() >= kContextsAtOnce) finish();
  }

  void finish() {
    std::vector<const Question*> sorted;
    for (const Question& question : asked_) sorted.push_back(&question);
    std::ranges::sort(sorted, std::ranges::lexicographical_compare, &Question::words);
    std::span<const WordId> before;
    for (std::size_t done = 0; const Question* question : sorted) {
      const auto words = question->words();
      State suffix = question->state;
      suffix.length = std::ranges::mismatch(words, before).in1 - words.begin();
      while (suffix.length++ < words.size()) sum_after(suffix);
      *question->mass = levels_[words.size()].mass;
      before = words;
      if (++done % 256 == 0) poll_interrupt();
    }
    asked_.clear();
  }

 private:
  struct Question {
    State state;
    double* mass;

    [[nodiscard]] std::span<const WordId> words() const {
      return {state.words.data(), state.length};
    }
  };
  // What is known after the latest context of one length.
  struct Level {
    std::vector<WordId> followers;  // the words of the set that are stored after it
    std::vector<double> terms;      // by id: a follower's weight times its probability
    double mass = 0;
  };

  void add_follower(Level& level, WordId word, float log10) {
    level.followers.push_back(word);
    level.terms[word] = weights_[word] * from_log10(log10);
  }

  void score_followers(const State& context, std::span<const WordId> candidates) {
    State next;
    for (const WordId word : candidates) {
      const Step step = scorer_.step(context, word, next);
      if (step.length > context.length) add_follower(levels_[context.length], word, step.log10);
    }
  }

  // Fills the level of a context, given that of its suffix.
  void sum_after(const State& context) {
    const Level& shorter = levels_[context.length - 1];
    Level& level = levels_[context.length];
    level.followers.clear();
    // A word that follows a context follows its suffix too.
    if (predictor_ == nullptr || shorter.followers.size() <= kFewWords) {
      score_followers(context, shorter.followers);
    } else {
      std::array<WordId, kMaxOrder> words{};
      std::reverse_copy(context.words.begin(), context.words.begin() + context.length,
                        words.begin());
      for (const auto [word, log10] :
           predictor_->next_words({words.data(), context.length}, scratch_))
        if (weights_[word] != 0) add_follower(level, word, log10);
    }
    double own = 0;
    double others = shorter.mass;
    for (const WordId word : level.followers) {
      own += level.terms[word];
      others -= shorter.terms[word];
    }
    level.mass = own + std::max(others, 0.0) * from_log10(context.backoffs[context.length - 1]);
  }

  const Scorer& scorer_;
  const Predictor* predictor_;
  std::span<const double> weights_;
  std::vector<Level> levels_;  // by the length of the context
  Array<Question> asked_;
  Array<Prediction> scratch_;
};

template <class Sums>
Array<double> masses_by(Sums sums, const Scorer& scorer, const Framed& text,
                        std::span<const std::int64_t> places) {
  const auto& [ids, offsets] = text.predicted;
  const std::int64_t longest = scorer.order() - 1;
  Array<double> masses(places.size(), 0);
  Array<WordId> context;
  for (std::size_t i = 0, sentence = 0; i < places.size(); ++i) {
    const std::int64_t place = places[i];
    if (place < offsets[sentence] || place >= std::ssize(ids))
      throw std::invalid_argument("the places are not those of the tokens");
    while (offsets[sentence + 1] <= place) ++sentence;
    context.clear();
    if (place - offsets[sentence] < longest && text.opened[sentence] != 0)
      context.push_back(scorer.word_map().boundaries().start);
    context.append(ids.begin() + std::max(offsets[sentence], place - longest), ids.begin() + place);
    sums.add(context, masses[i]);
  }
  sums.finish();
  return masses;
}

}  // namespace

Array<double> probability_masses(const Scorer& scorer, const Predictor* predictor,
                                 const Framed& text, std::span<const std::int64_t> places,
                                 std::span<const double> weights) {
  if (weights.size() != scorer.word_map().size())
    throw std::invalid_argument("there must be a weight for each word");
  std::vector<WordId> set;
  for (WordId word = 0; word < weights.size(); ++word)
    if (weights[word] != 0) set.push_back(word);
  if (set.size() <= kFewWords || scorer.rule().kind != Rule::Kind::kBackoff)
    return masses_by(DirectSums(scorer, set, weights), scorer, text, places);
  return masses_by(BackoffSums(scorer, predictor, set, weights), scorer, text, places);
}

}  // namespace hashgram
