// Scores a few tokens as the kernel does, but without its columns, which would take longer to set
// up than the lookups take. The cache misses of one order still overlap.
#pragma once

#include <tuple>

#include "model/layout.hpp"
#include "model/rule.hpp"
#include "model/scorer.hpp"
#include "platform/cpu.hpp"

namespace hashgram {

inline constexpr std::size_t kFewTokens = 12;

// A layout that can prefetch what extend_once() will read, since it needs no search to find it.
// expect() returns its best guess of the cursor that extend_once() will give.
template <class L>
concept HashedLayout = Layout<L> && requires(const L& layout, unsigned n, WordId word,
                                             const typename L::Cursor& cursor) {
  { layout.expect(n, word, cursor) } -> std::same_as<typename L::Cursor>;
};

// There may be at most kFewTokens tokens, and the order must be at least 2.
template <HashedLayout L>
void score_few(const L& layout, std::span<const Token> tokens, Matches& matches) {
  struct Match {
    typename L::Cursor cursor;
    float log10;
    unsigned length;
    std::array<float, kFewTokens> backoffs;  // of its suffixes, shortest first
  };
  std::array<Match, kFewTokens> all;
  const unsigned order = layout.order();
  dispatch([&]<class Simd>(Simd) {
    unsigned wanted = 0;  // a bit for each token whose match may grow
    const auto want = [&](std::size_t i, unsigned n) {
      wanted |= 1U << i;
      return layout.expect(n, word_of(tokens[i + 1 - n]), all[i].cursor);
    };
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const WordId word = tokens[i] == kNoWord ? kUnknown : word_of(tokens[i]);
      Values values{};
      layout.unigrams(&word, 1, &values);
      all[i].cursor = layout.cursor(word);
      all[i].log10 = values.log10;
      all[i].length = static_cast<unsigned>(tokens[i] != kNoWord);
      all[i].backoffs[0] = values.log10_backoff;
      if (i == 0 || !extends(tokens[i], tokens[i - 1])) continue;
      const auto bigram = want(i, 2);
      // Most bigrams are found, so their trigrams are fetched at once, on a guess.
      if (order > 2 && (wanted >> (i - 1) & 1) != 0)
        std::ignore = layout.expect(3, word_of(tokens[i - 2]), bigram);
    }
    for (unsigned n = 2; wanted != 0; ++n) {
      for (unsigned left = std::exchange(wanted, 0); left != 0; left &= left - 1) {
        const std::size_t i = std::countr_zero(left);
        Match& match = all[i];
        Values values{};
        if (!layout.template extend_once<Simd>(n, word_of(tokens[i + 1 - n]), match.cursor, values))
          continue;
        match.log10 = values.log10;
        match.length = n;
        match.backoffs[n - 1] = values.log10_backoff;
        if (n < order && all[i - 1].length == n) want(i, n + 1);
      }
    }
  });

  float* log10 = matches.log10.room_for(tokens.size());
  std::uint8_t* length = matches.length.room_for(tokens.size());
  float* backoff = matches.backoff.room_for(tokens.size());
  std::span<const float> context;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Match& match = all[i];
    if (opens_sentence(tokens[i])) context = {};
    const std::size_t matched = std::max(match.length, 1U) - 1;
    log10[i] = Rule{}.score(match.log10, matched, context.size(), context) + 0.0F;  // never -0
    length[i] = static_cast<std::uint8_t>(match.length);
    context = {match.backoffs.data(), std::min(match.length, order - 1)};
    backoff[i] = context.empty() ? 0 : context.back();
  }
}

}  // namespace hashgram
