#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace hashgram {

// How a word is scored when the model has no n-gram for it and its whole context.
struct Rule {
  // These values are stored in files.
  enum class Kind : std::uint32_t {
    kBackoff,       // ARPA's rule: the longest match, plus the backoffs of the longer contexts
    kFixedPenalty,  // the longest match, plus `log10` for each word of context that was dropped
    kNoBackoff,     // the backoff of the whole context alone, or `log10` if that is not stored
    kCounts,        // no rule, because the table holds counts
  };
  Kind kind = Kind::kBackoff;
  float log10 = 0;

  // Turns a word's score under ARPA's rule into its score under this one. `dropped` is the number
  // of context words that its longest match leaves out. `context_backoff` is the backoff of the
  // whole context, and is only used if `context_is_stored`.
  [[nodiscard]] float apply(float arpa_score, unsigned dropped, bool context_is_stored,
                            float context_backoff) const {
    if (kind == Kind::kFixedPenalty) return arpa_score + log10 * static_cast<float>(dropped);
    if (kind != Kind::kNoBackoff) return arpa_score;
    // An index costs less than a branch here, since the outcome cannot be predicted.
    const std::array<float, 3> choices{arpa_score, log10, context_backoff};
    return choices[static_cast<unsigned>(dropped > 0) << static_cast<unsigned>(context_is_stored)];
  }

  // Scores one word whose longest match has the log10 `stored`, and has `matched` of the `context`
  // words before it. `backoffs` are those of the context's stored suffixes, shortest first.
  [[nodiscard]] float score(float stored, std::size_t matched, std::size_t context,
                            std::span<const float> backoffs) const {
    if (matched == context) return stored;
    for (const float backoff : backoffs.subspan(matched)) stored += backoff;
    const bool is_whole = backoffs.size() == context;
    return apply(stored, context - matched, is_whole, is_whole ? backoffs.back() : 0);
  }
};

}  // namespace hashgram
