#include "kenlm/trie.hpp"

#include "kenlm/trie_file.hpp"
#include "model/layout_scorer.hpp"
#include "platform/bisect.hpp"

namespace hashgram::kenlm {
namespace {

// A cursor is the index of the n-gram's record. Its children are sorted by their oldest word.
class TrieLayout {
  struct Lookup {
    std::uint64_t first;
    std::uint32_t size;
    WordId word;
    std::uint64_t parent;
  };

 public:
  struct Search {};

  TrieLayout(const Header& header, PartReader parts) : file_(header, parts) {}

  [[nodiscard]] const TrieFile& file() const { return file_; }
  [[nodiscard]] unsigned order() const { return file_.order(); }
  static std::uint32_t root() { return 0; }
  void unigrams(const WordId* words, std::size_t count, Values* values) const {
    for (std::size_t i = 0; i < count; ++i) values[i] = file_.unigram(words[i]);
  }

  template <class Simd>
  void extend(unsigned n, std::size_t count, Candidates& candidates, Found& found,
              Search& /*search*/) const {
    std::array<Lookup, kSearches> lookups;
    for (std::size_t first = 0; first < count; first += kSearches) {
      const std::size_t size = std::min(kSearches, count - first);
      for (std::size_t i = 0, k = first; i < size; ++i, ++k)
        lookups[i] = {0, 0, candidates.word[k],
                      std::uint64_t{candidates.high[k]} << 32 | candidates.low[k]};
      find(n, {lookups.data(), size});
      for (std::size_t i = 0, k = first; i < size; ++i, ++k) {
        candidates.high[k] = static_cast<std::uint32_t>(lookups[i].first >> 32);
        candidates.low[k] = static_cast<std::uint32_t>(lookups[i].first);
        found.set(k, lookups[i].size == 1, file_.level(n).values(lookups[i].first));
      }
    }
  }

  using Cursor = std::uint64_t;
  static Cursor cursor(WordId word) { return word; }
  template <class Simd>
  bool extend_once(unsigned n, WordId word, Cursor& record, Values& values) const {
    Lookup lookup{0, 0, word, record};
    find(n, {&lookup, 1});
    values = file_.level(n).values(record = lookup.first);
    return lookup.size == 1;
  }

 private:
  // Sets each lookup's `size` to 1 if the n-gram was found, at record `first`, and otherwise to 0.
  void find(unsigned n, std::span<Lookup> lookups) const {
    const PackedLevel level = file_.level(n);
    const auto search_between = [&](Lookup& lookup, std::uint64_t begin, std::uint64_t end) {
      lookup.first = std::min(begin, level.count);  // there is a record to spare
      lookup.size = static_cast<std::uint32_t>(std::min(end - begin, level.count - lookup.first));
    };
    if (n == 2) {
      for (Lookup& lookup : lookups)
        search_between(lookup, file_.first_bigram(lookup.parent),
                       file_.first_bigram(lookup.parent + 1));
    } else {
      const PackedLevel parents = file_.level(n - 1);
      for (Lookup& lookup : lookups)
        lookup.size = static_cast<std::uint32_t>(parents.pointers.size() / 8);
      bisect_all(
          lookups,
          [&](const Lookup& lookup, std::uint64_t high) {
            return load_unaligned<std::uint64_t>(&parents.pointers[8 * high]) <= lookup.parent;
          },
          [&](std::uint64_t high) { prefetch(parents.pointers.data() + 8 * high); });
      for (Lookup& lookup : lookups) {
        std::uint64_t high = lookup.first;
        const std::uint64_t begin = parents.next(lookup.parent, high);
        search_between(lookup, begin, parents.next(lookup.parent + 1, high));
      }
    }
    bisect_all(
        lookups,
        [&](const Lookup& lookup, std::uint64_t at) { return level.word(at) <= lookup.word; },
        [&](std::uint64_t at) { prefetch(level.address(at)); });
    for (Lookup& lookup : lookups)
      lookup.size = std::min(lookup.size, 1U) &
                    static_cast<std::uint32_t>(level.word(lookup.first) == lookup.word);
  }

  TrieFile file_;
};

class TrieScorer final : public LayoutScorer<TrieLayout> {
 public:
  TrieScorer(const Header& header, PartReader parts)
      : LayoutScorer(header, parts), counts_(header.counts), spelled_(header.has_word_list) {
    counts_[0] = word_map().size();
  }

  [[nodiscard]] const WordMap& word_map() const override { return layout().file().word_map(); }
  [[nodiscard]] std::vector<std::uint64_t> ngram_counts() const override { return counts_; }
  [[nodiscard]] std::optional<Pages> as_table(const Allowance& allowance) const override {
    return spelled_ ? std::optional(layout().file().import(allowance)) : std::nullopt;
  }

 private:
  std::vector<std::uint64_t> counts_;
  bool spelled_;
};

}  // namespace

std::unique_ptr<Scorer> open_trie(const Header& header, PartReader parts) {
  return std::make_unique<TrieScorer>(header, parts);
}

}  // namespace hashgram::kenlm
