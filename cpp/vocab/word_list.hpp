#pragma once

#include <cstdint>
#include <string_view>

#include "vocab/word_index.hpp"

namespace hashgram {

// Spellings by id, end to end, with readable bytes after the last.
class WordList {
 public:
  [[nodiscard]] WordId size() const { return static_cast<WordId>(offsets_.size() - 1); }
  std::string_view operator[](WordId id) const {
    return {text_.data() + offsets_[id], offsets_[id + 1] - offsets_[id]};
  }
  [[nodiscard]] std::span<const std::uint64_t> offsets() const { return offsets_; }
  [[nodiscard]] std::span<const char> text() const { return {text_.data(), offsets_.back()}; }

  // Throws std::invalid_argument past kMaxWords.
  WordId add(std::string_view word);
  // One word on each line. Throws std::invalid_argument unless there are `size` of them.
  static WordList from_lines(std::string_view text, WordId size);
  static WordList from_parts(std::span<const std::uint64_t> offsets, std::span<const char> text);

  // Enters every word into empty slots. Early words get their home slot, so frequent ones should
  // come first.
  void index_into(std::span<WordSlot> slots) const;

 private:
  Array<std::uint64_t> offsets_{0};
  Array<char> text_;
};

// The same words, followed by <s> and </s> if they lack them.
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
