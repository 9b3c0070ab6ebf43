#pragma once

#include <span>
#include <vector>

#include "table/image.hpp"
#include "vocab/lexicon.hpp"

namespace hashgram {

// What a model says of each token in a stream. Entries for tokens that open a sentence are
// meaningless, but for their backoff.
struct Matches {
  Array<float> log10;
  Array<std::uint8_t> length;  // of the longest stored n-gram that ends in the token
  Array<float> backoff;        // of the longest such n-gram below the highest order
};

// An n-gram model in any layout. Immutable, so threads may share it.
class Scorer {
 public:
  virtual ~Scorer() = default;

  [[nodiscard]] virtual unsigned order() const = 0;
  [[nodiscard]] virtual const Lexicon& lexicon() const = 0;
  [[nodiscard]] virtual std::vector<std::uint64_t> ngram_counts() const = 0;
  // Words must lie below lexicon().size(). The arrays grow to at least the size of `tokens`.
  virtual void score(std::span<const Token> tokens, Matches& matches) const = 0;
};

}  // namespace hashgram
