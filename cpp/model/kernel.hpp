// The backoff rule, written once for all layouts.
//
// The kernel takes a window of tokens and matches them one order at a time, across sentence
// boundaries. That keeps dozens of cache misses in flight at once. Everything else is a loop over
// columns, which the compiler vectorizes.
#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "model/layout.hpp"
#include "model/rule.hpp"
#include "model/scorer.hpp"
#include "platform/cpu.hpp"
#include "platform/parallel.hpp"

namespace hashgram {

template <Layout L>
class Kernel {
 public:
  static void score(const L& layout, std::span<const Token> tokens, Matches& matches) {
    thread_local const auto scratch = std::make_unique<Kernel>();
    Kernel& kernel = *scratch;
    matches.log10.room_for(tokens.size());
    matches.length.room_for(tokens.size());
    matches.backoff.room_for(tokens.size());

    std::size_t windows = 0;
    for (std::size_t done = 0; done < tokens.size();) {
      const std::size_t overlap = std::min<std::size_t>(done, layout.order() - 1);  // as context
      const auto window =
          tokens.subspan(done - overlap, std::min(kWindow, tokens.size() - done + overlap));
      dispatch([&]<class Simd>(Simd) {
        kernel.template match<Simd>(layout, window);
        std::copy(&kernel.log10_[overlap], &kernel.log10_[window.size()], &matches.log10[done]);
        std::copy(&kernel.level_.length[overlap], &kernel.level_.length[window.size()],
                  &matches.length[done]);
        std::copy(&kernel.backoff_[overlap], &kernel.backoff_[window.size()],
                  &matches.backoff[done]);
      });
      done += window.size() - overlap;
      if (++windows % 64 == 0) poll_interrupt();
    }
  }

 private:
  template <class Simd>
  void match(const L& layout, std::span<const Token> tokens) {
    const std::size_t size = tokens.size();
    Candidates* current = candidates_.data();
    Candidates* next = current + 1;
    start(layout, tokens.data(), size, *current);
    if (layout.order() == 1) return;

    // A bigram is only wanted if its first word is a context. Above all, that saves the lookups
    // after unknown words.
    std::size_t count = select<Simd>(*current, size, *next, [&](std::size_t i) {
      return static_cast<std::uint32_t>(extends(current->found[i], current->found[i - 1])) &
             static_cast<std::uint32_t>(!is_no_context(level_.backoff[i - 1]));
    });
    for (unsigned n = 2; count > 0; ++n) {
      std::swap(current, next);
      layout.template extend<Simd>(n, count, *current, level_, search_);
      accumulate(n, n < layout.order(), size);
      if (n == layout.order()) return;
      // An n-gram can only be in the model if both its suffix and its context are.
      count = select<Simd>(*current, count, *next, [&](std::size_t k) {
        const bool adjacent = current->position[k] == current->position[k - 1] + 1;
        return current->found[k] & current->found[k - 1] & static_cast<std::uint32_t>(adjacent);
      });
    }
  }

  // Matches the unigrams. Their `found` column is given the tokens themselves.
  void start(const L& __restrict layout, const Token* __restrict tokens, std::size_t size,
             Candidates& __restrict candidates) {
    const std::uint32_t root = layout.root();
    HASHGRAM_INDEPENDENT
    for (std::size_t i = 0; i < size; ++i) {
      level_.length[i] = static_cast<std::uint32_t>(tokens[i] != kNoWord);
      candidates.position[i] = kIndices[i];
      candidates.high[i] = root;
      candidates.low[i] = candidates.word[i] = word_of(tokens[i]) & (0 - level_.length[i]);
      candidates.found[i] = tokens[i];
    }
    for (std::size_t i = 0; i < size; ++i) {
      Values values;
      layout.unigrams(&candidates.word[i], 1, &values);
      level_.set_values(i, values);
    }
    const bool backs_off = layout.order() > 1;
    log10_[0] = choose(level_.length[0] == 1, level_.log10[0], 0);
    backoff_[0] = choose(level_.length[0] == 1 && backs_off, level_.backoff[0], 0);
    accumulate<true>(1, backs_off, size);
  }

  // Adds the matches of order n to the scores. A match replaces the score of its own token, and its
  // backoff is added to the score of the next token. If that token is then matched at order n + 1,
  // the backoff is replaced along with the rest.
  template <bool First = false>
  void accumulate(unsigned n, bool backs_off, std::size_t size) {
    const unsigned context = backs_off ? n : kMaxOrder + 1;
    const auto& [length, log10, backoff] = level_;
    for (std::size_t first = 1; first < size; first += kGroup) {
      HASHGRAM_VECTOR
      for (std::size_t i = first; i != first + kGroup; ++i) {
        log10_[i] = choose(length[i] == n, log10[i], First ? 0 : log10_[i]) +
                    choose(length[i - 1] == context, backoff[i - 1], 0);
        backoff_[i] = choose(length[i] == context, backoff[i], First ? 0 : backoff_[i]);
      }
    }
  }

  // This uses masks because the compiler would turn a conditional expression into a branch.
  static float choose(bool first, float a, float b) {
    const std::uint32_t mask = 0 - static_cast<std::uint32_t>(first);
    return std::bit_cast<float>((std::bit_cast<std::uint32_t>(a) & mask) |
                                (std::bit_cast<std::uint32_t>(b) & ~mask));
  }

  // Copies the wanted candidates to the next order. Each takes its new oldest word from its left
  // neighbour, which is its context.
  template <class Simd, class Wanted>
  static std::size_t select(const Candidates& from, std::size_t count, Candidates& to,
                            const Wanted& is_wanted) {
    std::size_t chosen = 0;
    for (std::size_t k = 1; k < count; k += kGroup) {
      Group wanted;
      HASHGRAM_VECTOR
      for (std::size_t i = 0; i < kGroup; ++i) wanted[i] = is_wanted(k + i);
      unsigned mask = Simd::equal_lanes(wanted.data(), 1);
      if (count - k < kGroup) mask &= (1U << (count - k)) - 1;
      Simd::compress(&from.position[k], mask, &to.position[chosen]);
      Simd::compress(&from.word[k - 1], mask, &to.word[chosen]);
      Simd::compress(&from.high[k], mask, &to.high[chosen]);
      Simd::compress(&from.low[k], mask, &to.low[chosen]);
      chosen += std::popcount(mask);
    }
    return chosen;
  }

  // These three are indexed by position in the window.
  Column<float> log10_;
  Column<float> backoff_;
  Matched level_;

  std::array<Candidates, 2> candidates_;
  typename L::Search search_;
};

// Applies the same rule to one word. The state already holds the backoffs of its contexts.
template <Layout L>
Step step_once(const L& layout, const State& in, WordId word, State& out) {
  const unsigned context = std::min(in.length, layout.order() - 1);
  std::array<Values, kMaxOrder> found;
  unsigned length = 1;
  layout.unigrams(&word, 1, found.data());
  dispatch([&]<class Simd>(Simd) {
    typename L::Cursor cursor = layout.cursor(word);
    while (length <= context && layout.template extend_once<Simd>(length + 1, in.words[length - 1],
                                                                  cursor, found[length]))
      ++length;
  });
  float log10 = found[length - 1].log10;
  for (unsigned n = length; n <= context; ++n) log10 += in.backoffs[n - 1];

  unsigned kept = std::min(length, layout.order() - 1);
  while (kept > 0 && is_no_context(found[kept - 1].log10_backoff)) --kept;
  for (unsigned i = kept; i-- > 0;) {
    out.words[i] = i == 0 ? word : in.words[i - 1];
    out.backoffs[i] = found[i].log10_backoff;
  }
  out.length = kept;
  return {log10, length};
}

template <Layout L>
State state_after_start(const L& layout, WordId start) {
  State state{};
  if (start == kNoWord || layout.order() == 1) return state;
  Values values{};
  layout.unigrams(&start, 1, &values);
  return {1, {start}, {values.log10_backoff}};
}

// The kernel always scores by ARPA's rule. This converts its scores to the model's own rule.
void apply_rule(Rule rule, unsigned order, std::span<const Token> tokens, Matches& matches);

}  // namespace hashgram
