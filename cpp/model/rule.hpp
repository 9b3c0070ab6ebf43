#pragma once

#include <array>
#include <cstdint>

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
};

}  // namespace hashgram
