// Adds up the counts of words in memory, and ranks the words.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "corpus/word_records.hpp"
#include "text/nfc.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

struct VocabularySize {
  std::uint64_t spellings = 0;
  std::uint64_t text_bytes = 0;

  VocabularySize& operator+=(VocabularySize other) {
    spellings += other.spellings;
    text_bytes += other.text_bytes;
    return *this;
  }
  // A spelling has up to four slots of a hash table, its counts, its rank and its id. Its text is
  // held twice, and once more while one of the copies grows.
  [[nodiscard]] std::uint64_t numbering_bytes() const { return 136 * spellings + 3 * text_bytes; }
};

class VocabularyTooLarge : public std::length_error {
 public:
  explicit VocabularyTooLarge(VocabularySize size)
      : std::length_error("the vocabulary does not fit in memory"), size(size) {}

  VocabularySize size;  // no less than the vocabulary's
};

struct VocabularyRule {
  bool boundaries = true;  // whether <s> and </s> are words
  // Words outside these limits become <unk>. The listed words have whitespace between them, and are
  // in the model even if never seen.
  std::optional<std::string_view> listed;
  std::uint64_t most_frequent = UINT64_MAX;
  std::uint64_t min_count = 0;
  // If this is given, other words are counted and then pruned, along with every n-gram that holds
  // them.
  std::optional<std::vector<std::string>> unpruned;
  std::uint64_t pruned_count = 0;  // so are words that occur at most this often, unless it is 0
  // The tokenizer's own token for unknown text, if it has one. It is counted as <unk>.
  std::string unknown_token;
  // The bytes and threads that numbering the words may use. Neither changes the result.
  std::uint64_t memory = UINT64_MAX;
  unsigned threads = 1;
};

// A word's claim to a place in the vocabulary.
struct RankedWord {
  RankedWord(std::uint64_t count, std::string_view spelling, std::uint64_t id);

  std::uint64_t count;
  std::uint64_t prefix = 0;  // the spelling's first bytes, which settle most ties
  std::uint64_t id;
};

// Orders words by falling count, and then by spelling(id).
template <class Spelling>
auto by_rank(Spelling spelling) {
  return [spelling](const RankedWord& a, const RankedWord& b) {
    if (a.count != b.count) return a.count > b.count;
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    return spelling(a.id) < spelling(b.id);
  };
}

// Gives each spelling an id. All spellings that have the same NFC are one word, and the id of that
// NFC stands for the word.
class WordTally {
 public:
  static constexpr WordId kStart = 1;
  static constexpr WordId kEnd = 2;
  static constexpr WordId kSpecials = 3;

  // The normalizer must outlive the tally.
  explicit WordTally(const Normalizer& normalizer);

  // `counts` may be empty, if all are 0.
  void add(const Words& words, std::span<const std::uint64_t> counts);
  // Does the same, but leaves out the words that the tally does not have in any form.
  void add_known(const CountedWords& counted);
  // Adds all the records of some partitions. Gives up, and returns false, as soon as numbering the
  // words would take more than `memory` bytes.
  bool add_within(Store& store, std::span<const Partition<char>> partitions, std::uint64_t memory);

  [[nodiscard]] const GrowingVocabulary& spellings() const { return spellings_; }
  [[nodiscard]] std::string_view operator[](WordId id) const { return spellings_.words()[id]; }
  [[nodiscard]] VocabularySize size() const {
    return {spellings_.words().size(), spellings_.words().text().size()};
  }
  [[nodiscard]] WordId word_of(WordId spelling) const { return entries_[spelling].word; }

  // Calls visit(id, count) for each spelling of a word, starting with its NFC.
  template <class Visit>
  void for_each_spelling(WordId word, const Visit& visit) const {
    for (WordId id = word; id != kNoWord; id = entries_[id].next) visit(id, entries_[id].count);
  }
  // Lists the words that the rule allows, leaving aside its cap and the special words.
  [[nodiscard]] Array<RankedWord> candidates(const VocabularyRule& rule) const;

 private:
  struct Entry {
    std::uint64_t count;
    WordId word;
    WordId next;  // the word's next spelling
  };

  void add_entries();
  void join(WordId spelling, WordId word);

  const Normalizer* normalizer_;
  GrowingVocabulary spellings_;
  Array<Entry> entries_;
  Array<WordId> ids_;
};

}  // namespace hashgram
