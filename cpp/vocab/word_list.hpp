#pragma once

#include <cstdint>
#include <string_view>

#include "vocab/word_index.hpp"

namespace hashgram {

// The spellings of words, by id. They lie end to end, and some readable padding follows the last.
class WordList {
 public:
  [[nodiscard]] WordId size() const { return static_cast<WordId>(offsets_.size() - 1); }
  std::string_view operator[](WordId id) const {
    return {text_.data() + offsets_[id], offsets_[id + 1] - offsets_[id]};
  }
  [[nodiscard]] std::span<const std::uint64_t> offsets() const { return offsets_; }
  [[nodiscard]] std::span<const char> text() const { return {text_.data(), offsets_.back()}; }

  // Throws std::invalid_argument if the list already has kMaxWords words.
  WordId add(std::string_view word);
  // Reads one word from each line. Throws std::invalid_argument unless there are `size` lines.
  static WordList from_lines(std::string_view text, WordId size);
  static WordList from_parts(std::span<const std::uint64_t> offsets, std::span<const char> text);

  // Enters every word into a hash table of empty slots. Earlier words are likelier to get their
  // first choice of slot, so frequent words should come first.
  void index_into(std::span<WordSlot> slots) const;

 private:
  Array<std::uint64_t> offsets_{0};
  Array<char> text_;
};

// Appends <s> and </s> to a list, unless it has them already.
WordList with_markers(WordList words);

// A vocabulary that gives each new word the next id.
class GrowingVocabulary {
 public:
  void intern(const Words& words, WordId* ids);
  WordId intern(std::string_view word);
  // Gives kNoWord for a word that has not been interned.
  void find(const Words& words, WordId* ids) const;
  [[nodiscard]] const WordList& words() const { return words_; }

 private:
  WordList words_;
  Pages pages_;
  std::span<WordSlot> slots_;
};

}  // namespace hashgram
