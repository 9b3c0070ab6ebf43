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
    matches.log10.reserve(tokens.size() + kGroup);  // finish() writes whole groups
    matches.backoff.reserve(tokens.size() + kGroup);
    matches.log10.room_for(tokens.size());
    matches.length.room_for(tokens.size());
    matches.backoff.room_for(tokens.size());

    std::size_t windows = 0;
    for (std::size_t done = 0; done < tokens.size();) {
      const std::size_t overlap = std::min<std::size_t>(done, layout.order() - 1);  // as context
      const auto window =
          tokens.subspan(done - overlap, std::min(kWindow, tokens.size() - done + overlap));
      dispatch([&]<class Simd>(Simd) {
        const unsigned reached = kernel.template match<Simd>(layout, window);
        kernel.finish(reached, layout.order(), overlap, window.size(), matches, done);
      });
      done += window.size() - overlap;
      if (++windows % 64 == 0) poll_interrupt();
    }
  }

 private:
  // A column by position in the window. It also has an entry for position -1.
  class alignas(kCacheLine) ByPosition {
   public:
    std::uint32_t& operator[](std::size_t position) { return entries_[position + kGroup]; }
    const std::uint32_t& operator[](std::size_t position) const {
      return entries_[position + kGroup];
    }

   private:
    Column<std::uint32_t> entries_{};
  };

  // Returns the highest order that it looked up.
  template <class Simd>
  unsigned match(const L& layout, std::span<const Token> tokens) {
    const std::size_t size = tokens.size();
    match_unigrams<Simd>(layout, tokens.data(), size);
    if (layout.order() == 1) return 1;

    Candidates* current = candidates_.data();
    Candidates* next = current + 1;
    std::size_t count = select_bigrams<Simd>(layout.root(), size, *current);
    unsigned n = 1;
    while (count > 0) {
      layout.template extend<Simd>(++n, count, *current, found_, search_);
      accumulate<Simd>(n, n < layout.order(), size, count);
      if (n == layout.order()) break;
      count = select_extensions<Simd>(*current, count, *next);
      std::swap(current, next);
    }
    return n;
  }

  template <class Simd>
  void match_unigrams(const L& layout, const Token* tokens, std::size_t size) {
    *(&tokens_[0] - 1) = kNoWord;
    std::copy_n(tokens, size, &tokens_[0]);
    std::fill_n(&tokens_[size], kGroup, kNoWord);
    for (std::size_t first = 0; first < size; first += kGroup) {
      HASHGRAM_VECTOR
      for (std::size_t i = first; i != first + kGroup; ++i) {
        length_[i] = static_cast<std::uint32_t>(tokens_[i] != kNoWord);
        words_[i] = choose(tokens_[i] != kNoWord, word_of(tokens_[i]), 0);
      }
    }
    for (std::size_t first = 0; first < size; first += kGroup)
      layout.unigrams(&words_[first], kGroup, &unigrams_[first]);
    for (std::size_t first = 0; first < size; first += kGroup)
      Simd::unzip(&unigrams_[first], &log10_[first], &backoff_[first]);
  }

  // A bigram is only wanted if its first word is a context. Above all, that saves the lookups after
  // unknown words.
  template <class Simd>
  std::size_t select_bigrams(std::uint32_t root, std::size_t size, Candidates& to) {
    std::size_t chosen = 0;
    for (std::size_t first = 0; first < size; first += kGroup) {
      Group unwanted;
      HASHGRAM_VECTOR
      for (std::size_t i = 0, at = first; i < kGroup; ++i, ++at) {
        unwanted[i] = (tokens_[at] & kOpens) | ones_if(tokens_[at - 1] == kNoWord) |
                      ones_if(is_no_context(std::bit_cast<float>(backoff_[at - 1])));
      }
      const unsigned mask = bigrams_[first / kGroup] = Simd::equal_lanes(unwanted.data(), 0);
      Simd::compress(&words_[first - 1], mask, &to.word[chosen]);
      Simd::compress(&words_[first], mask, &to.low[chosen]);
      chosen += Simd::list_bits(mask, first, &to.position[chosen]);
    }
    for (std::size_t first = 0; first < chosen; first += kGroup) {
      HASHGRAM_VECTOR
      for (std::size_t k = first; k != first + kGroup; ++k) to.high[k] = root;
    }
    return chosen;
  }

  // An n-gram can only be in the model if both its suffix and its context are. Each candidate takes
  // its new oldest word from its left neighbour, which is that context.
  template <class Simd>
  std::size_t select_extensions(const Candidates& from, std::size_t count, Candidates& to) {
    std::fill_n(&found_.log10[count], kGroup, Found::kNothing);
    std::size_t chosen = 0;
    for (std::size_t first = 1; first < count; first += kGroup) {
      Group distance;
      HASHGRAM_VECTOR
      for (std::size_t i = 0, k = first; i < kGroup; ++i, ++k) {
        distance[i] = (from.position[k] - from.position[k - 1]) |
                      ones_if(std::max(found_.log10[k], found_.log10[k - 1]) == Found::kNothing);
      }
      const unsigned mask = Simd::equal_lanes(distance.data(), 1);
      Simd::compress(&from.position[first], mask, &to.position[chosen]);
      Simd::compress(&from.word[first - 1], mask, &to.word[chosen]);
      Simd::compress(&from.high[first], mask, &to.high[chosen]);
      Simd::compress(&from.low[first], mask, &to.low[chosen]);
      chosen += std::popcount(mask);
    }
    return chosen;
  }

  // Spreads the values of the `count` candidates of order n over their positions. A token that is
  // matched takes its match's values, and any other pays the backoff of its context of order n - 1.
  // This goes from right to left, so that it reads each token's left neighbour before changing it.
  template <class Simd>
  void accumulate(unsigned n, bool has_backoffs, std::size_t size, std::size_t count) {
    const std::uint32_t without_backoffs = ones_if(!has_backoffs);
    for (std::size_t first = round_up(size, kGroup); first > 0;) {
      first -= kGroup;
      const unsigned candidates = n == 2 ? bigrams_[first / kGroup]
                                         : Simd::equal_lanes(&length_[first], n - 1) &
                                               Simd::equal_lanes(&length_[first - 1], n - 1);
      count -= std::popcount(candidates);
      Group log10;
      Group backoff;
      Group backed_off;
      Simd::expand(&found_.log10[count], candidates, log10);
      Simd::expand(&found_.backoff[count], candidates, backoff);
      HASHGRAM_VECTOR
      for (std::size_t i = 0; i < kGroup; ++i)
        backed_off[i] = std::bit_cast<std::uint32_t>(with_backoff(first + i, n - 1));
      HASHGRAM_VECTOR
      for (std::size_t i = 0, at = first; i < kGroup; ++i, ++at) {
        const bool is_found = log10[i] != Found::kNothing;
        log10_[at] = choose(is_found, log10[i], backed_off[i]);
        backoff_[at] =
            choose((log10[i] | without_backoffs) != Found::kNothing, backoff[i], backoff_[at]);
        length_[at] += static_cast<std::uint32_t>(is_found);
      }
    }
  }

  // Charges the backoffs of the last order that was `reached`, and copies the results from position
  // `first` on to `matches`, from index `out` on.
  void finish(unsigned reached, unsigned order, std::size_t first, std::size_t size,
              Matches& matches, std::size_t out) const {
    const unsigned context = reached < order ? reached : kMaxOrder + 1;
    const unsigned shortest_context = order > 1 ? 1 : 2;
    float* log10 = &matches.log10[out];
    float* backoff = &matches.backoff[out];
    std::uint8_t* length = &matches.length[out];
    for (std::size_t done = 0; done < size - first; done += kGroup) {
      HASHGRAM_VECTOR
      for (std::size_t i = done; i != done + kGroup; ++i) {
        log10[i] = with_backoff(first + i, context);
        backoff[i] = std::bit_cast<float>(
            choose(length_[first + i] >= shortest_context, backoff_[first + i], 0));
      }
    }
    std::copy(&length_[first], &length_[size], length);
  }

  // Gives a token's score, plus the backoff of the match before it if that has the order `context`.
  [[nodiscard]] float with_backoff(std::size_t position, unsigned context) const {
    return std::bit_cast<float>(log10_[position]) +
           std::bit_cast<float>(
               choose(length_[position - 1] == context, backoff_[position - 1], 0));
  }

  // These use masks because the compiler would turn a conditional expression into a branch.
  static std::uint32_t ones_if(bool condition) { return 0 - static_cast<std::uint32_t>(condition); }
  static std::uint32_t choose(bool first, std::uint32_t a, std::uint32_t b) {
    return (a & ones_if(first)) | (b & ~ones_if(first));
  }

  ByPosition tokens_;
  ByPosition words_;
  ByPosition length_;   // of the longest match so far
  ByPosition log10_;    // the bits of the score so far
  ByPosition backoff_;  // the bits of that match's backoff
  Column<Values> unigrams_;
  std::array<std::uint32_t, kWindow / kGroup> bigrams_;  // a bit for each that is wanted

  std::array<Candidates, 2> candidates_;
  Found found_;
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
  const float log10 =
      Rule{}.score(found[length - 1].log10, length - 1, context, {in.backoffs.data(), context});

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
