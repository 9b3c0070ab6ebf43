#pragma once

#include "model/kernel.hpp"

namespace hashgram {

// A scorer over any layout that the kernel can read.
template <class Layout>
class LayoutScorer : public Scorer {
 public:
  [[nodiscard]] unsigned order() const final { return layout_.order(); }
  void score(std::span<const Token> tokens, Matches& matches) const final;
  [[nodiscard]] State sentence_start() const final {
    return state_after_start(layout_, lexicon().boundaries().start);
  }
  Step step(const State& in, WordId word, State& out) const final;

 protected:
  template <class... Arguments>
  explicit LayoutScorer(Arguments&&... arguments)
      : layout_(std::forward<Arguments>(arguments)...) {}

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] virtual Rule rule() const { return {}; }

 private:
  Layout layout_;
};

template <class Layout>
void LayoutScorer<Layout>::score(std::span<const Token> tokens, Matches& matches) const {
  Kernel<Layout>::score(layout_, tokens, matches);
  apply_rule(rule(), order(), tokens, matches);
}

template <class Layout>
Step LayoutScorer<Layout>::step(const State& in, WordId word, State& out) const {
  return rule().kind == Rule::Kind::kBackoff ? step_once(layout_, in, word, out)
                                             : step_with_whole_context(in, word, out);
}

}  // namespace hashgram
