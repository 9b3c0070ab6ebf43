#pragma once

#include "compact/level.hpp"
#include "table/table.hpp"

namespace hashgram::compact {

// A read-only view of a compact image. The constructor checks the headers, and reads nothing else.
class Trie {
 public:
  // `image` must start on a cache line and outlive the trie. Throws FormatError.
  explicit Trie(std::span<const std::byte> image);

  [[nodiscard]] unsigned order() const { return static_cast<unsigned>(levels_.size()) + 1; }
  [[nodiscard]] const Table& unigrams() const { return unigrams_; }
  // `order` must be at least 2.
  [[nodiscard]] const Level& level(unsigned order) const { return levels_[order - 2]; }

  // Only the logarithms of its weights are set. The linear values are not needed, since bigrams
  // never interpolate.
  [[nodiscard]] Ngram unigram(WordId word) const {
    const Values values = unigrams_.unigrams()[word];
    return {Children::between(first_bigrams_[word], first_bigrams_[word + 1], bigrams_),
            word,
            {values.log10, 0},
            {values.log10_backoff, 0}};
  }

 private:
  Table unigrams_;
  const std::uint64_t* first_bigrams_;
  std::uint64_t bigrams_;
  std::vector<Level> levels_;
};

}  // namespace hashgram::compact
