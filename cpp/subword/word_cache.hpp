// Remembers how a tokenizer splits each word.
//
// Here a word is what lies between two cuts. A sentence is cut just before each space that follows
// anything but whitespace. So each word but the first starts with a space, and a tab or a run of
// spaces stays inside a word.
//
// A normalizer that deletes line breaks makes a new word at nearly every one. With `joins_lines`,
// a break between two ASCII characters is a cut too, and the word after it starts with that break.
// Both halves are cached as ordinary words, and the unigram search splits what they make together.
#pragma once

#include <memory>
#include <shared_mutex>
#include <string>
#include <vector>

#include "subword/unigram.hpp"
#include "vocab/indexed_text.hpp"

namespace hashgram {

// What is known of a tokenizer's pieces.
struct Pieces {
  WordList spellings;
  std::unique_ptr<const Unigram> unigram;  // if it is a SentencePiece unigram model
  bool joins_lines = false;                // needs a unigram model that can decide ties

  // Ids from this one on are pieces that the tokenizer has no id for, such as unknown characters.
  [[nodiscard]] WordId first_extra() const { return spellings.size() + 1; }
};

// Where a word may be replaced by its pieces. Elsewhere, its whole sentence needs the tokenizer.
enum class WordUse : std::uint8_t { kAnywhere, kNotLast, kNowhere };

// The tokenizer's answer for some words or sentences.
struct Splits {
  Encoded pieces{{}, {0}};
  GrowingVocabulary extras;   // the pieces from first_extra() on
  std::vector<WordUse> uses;  // only for words
};

// Threads may share a cache. It never calls out while it holds its lock.
class WordCache {
 public:
  explicit WordCache(const Pieces& pieces) : pieces_(&pieces) {}

  [[nodiscard]] std::size_t bytes() const;
  // Gives each word its entry, or kNoWord if it is new.
  void find(const Words& words, WordId* entries) const;
  // Stores the splits of some words, and returns their entries.
  Array<WordId> add(const Words& words, Splits splits);
  // Renumbers the extra pieces of `splits` as this cache numbers them.
  void adopt_extras(Splits& splits);

  // Turns sentences of entries into sentences of pieces. Where the result might differ from the
  // tokenizer's, it leaves the sentence empty and sets its flag in `whole`. It reads kExpandsAhead
  // entries past the last sentence, which must be valid too.
  static constexpr std::size_t kExpandsAhead = 12;
  Encoded expand(const EncodedView& entries, std::span<std::uint8_t> whole) const;
  IndexedText spelled(Encoded pieces) const;

 private:
  struct Entry {
    // Up to two pieces lie here, and an unused place has the id between the pieces and the extras.
    // With more, the first place says where they start in `long_splits_`.
    std::array<WordId, 2> pieces;
    float margin;
    std::uint16_t count;
    WordUse use;
    bool is_usual : 1;   // it can stand anywhere, and has at most two pieces, none of them extra
    bool is_joined : 1;  // to the word before it
  };

  // What a unigram model's search has added up so far in a sentence.
  struct RunningScore {
    float value = 0;
    bool is_exact = true;  // if not, the library's is no larger in magnitude
  };

  [[nodiscard]] Entry make_entry(std::span<const WordId> pieces, WordUse use);
  [[nodiscard]] std::string_view spelling(WordId piece) const;
  [[nodiscard]] const std::string& joined(std::span<const WordId> pieces) const;
  [[nodiscard]] std::span<const WordId> pieces_of(const Entry& entry) const;
  bool segment_again(std::size_t first, RunningScore& running, Array<WordId>& out) const;
  template <bool IsUnigram>
  bool expand_sentence(std::span<const WordId> entries, Array<WordId>& out) const;
  std::optional<std::span<const WordId>> follow_unigram(std::span<const WordId> pieces,
                                                        float margin, RunningScore& running) const;

  const Pieces* pieces_;
  mutable std::shared_mutex mutex_;
  GrowingVocabulary words_;
  Array<Entry> entries_;
  Array<WordId> long_splits_;
  GrowingVocabulary extras_;
};

}  // namespace hashgram
