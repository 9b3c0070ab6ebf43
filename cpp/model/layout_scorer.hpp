#pragma once

#include "model/few_tokens.hpp"
#include "model/kernel.hpp"

namespace hashgram {

// Makes a Scorer from a layout. `Base` is Scorer or a class derived from it.
template <Layout L, class Base = Scorer>
class LayoutScorer : public Base {
 public:
  [[nodiscard]] unsigned order() const final { return layout_.order(); }
  void score(std::span<const Token> tokens, Matches& matches) const final;
  [[nodiscard]] State sentence_start() const final {
    return state_after_start(layout_, this->word_map().boundaries().start);
  }
  Step step(const State& in, WordId word, State& out) const final;

 protected:
  template <class... Arguments>
  explicit LayoutScorer(Arguments&&... arguments)
      : layout_(std::forward<Arguments>(arguments)...) {}

  [[nodiscard]] const L& layout() const { return layout_; }

 private:
  L layout_;
};

template <Layout L, class Base>
void LayoutScorer<L, Base>::score(std::span<const Token> tokens, Matches& matches) const {
  const auto score_by_arpa_rule = [&] {
    if constexpr (HashedLayout<L>) {
      if (tokens.size() <= kFewTokens && order() > 1) return score_few(layout_, tokens, matches);
    }
    Kernel<L>::score(layout_, tokens, matches);
  };
  score_by_arpa_rule();
  apply_rule(this->rule(), order(), tokens, matches);
}

template <Layout L, class Base>
Step LayoutScorer<L, Base>::step(const State& in, WordId word, State& out) const {
  return this->rule().kind == Rule::Kind::kBackoff ? step_once(layout_, in, word, out)
                                                   : this->step_with_whole_context(in, word, out);
}

}  // namespace hashgram
