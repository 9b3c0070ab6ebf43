#pragma once

#include "compact/trie.hpp"
#include "model/layout.hpp"

namespace hashgram::compact {

// A compact trie as a Layout for the kernel.
class TrieLayout {
 public:
  struct Search {
    Column<Ngram> matched;  // by position
    Column<Probe> probes;
    Column<Ngram*> found;
    Column<std::uint32_t> finders;  // the candidate of each that was found
  };

  explicit TrieLayout(std::span<const std::byte> image) : trie_(image) {}

  [[nodiscard]] const Trie& trie() const { return trie_; }
  [[nodiscard]] unsigned order() const { return trie_.order(); }
  static std::uint32_t root() { return 0; }
  void unigrams(const WordId* words, std::size_t count, Values* values) const {
    const Values* stored = trie_.unigrams().unigrams().data();
    for (std::size_t i = 0; i < count; ++i) values[i] = stored[words[i]];
  }

  // A candidate's suffix is the last match at its own position, and its context is the last match
  // at the position before. So the kernel's cursors are only needed for the words of bigrams.
  template <class Simd>
  void extend(unsigned n, std::size_t count, Candidates& candidates, Found& found,
              Search& search) const {
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t position = candidates.position[k];
      search.probes[k] =
          n == 2 ? Probe(trie_.unigram(candidates.low[k]), {{}, candidates.word[k], {}, {}})
                 : Probe(search.matched[position], search.matched[position - 1]);
      found.log10[k] = Found::kNothing;
    }
    // This is a copy, so the compiler knows that no store below can change it.
    const Level level = trie_.level(n);
    std::size_t hits = 0;
    level.find({search.probes.data(), count}, [&](std::size_t k) -> Ngram& {
      search.finders[hits] = k;
      return *(search.found[hits++] = &search.matched[candidates.position[k]]);
    });
    level.take_logarithms({search.found.data(), hits});
    for (std::size_t i = 0; i < hits; ++i) {
      const Ngram& ngram = *search.found[i];
      found.set(search.finders[i], true, {ngram.probability.log10, ngram.backoff.log10});
    }
  }

  // Entry i is the n-gram matched so far, without its newest i words.
  using Cursor = std::array<Ngram, kMaxOrder>;
  [[nodiscard]] Cursor cursor(WordId word) const {
    Cursor cursor;
    cursor[0] = trie_.unigram(word);
    return cursor;
  }
  template <class Simd>
  bool extend_once(unsigned n, WordId word, Cursor& cursor, Values& values) const {
    if (word >= trie_.unigrams().spec().words) return false;
    cursor[n - 1] = trie_.unigram(word);
    for (unsigned i = n - 1; i-- > 0;) {
      const Probe probe(cursor[i], cursor[i + 1]);
      bool found = false;
      trie_.level(n - i).find({&probe, 1}, [&](std::size_t) -> Ngram& {
        found = true;
        return cursor[i];
      });
      if (!found) return false;
    }
    trie_.level(n).take_logarithms(std::array{cursor.data()});
    values = {cursor[0].probability.log10, cursor[0].backoff.log10};
    return true;
  }

 private:
  Trie trie_;
};

}  // namespace hashgram::compact
