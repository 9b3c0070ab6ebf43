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
  static WordList from_parts(std::span<const std::uint64_t> offsets, std::span<const char> text);

  // Enters every word into empty slots. Early words get their home slot, so frequent ones should
  // come first.
  void index_into(std::span<WordSlot> slots) const;

 private:
  Array<std::uint64_t> offsets_{0};
  Array<char> text_;
};

// A vocabulary that gives each new word the next id.
class GrowingVocabulary {
 public:
  void intern(const Words& words, WordId* ids);
  WordId intern(std::string_view word);
  [[nodiscard]] const WordList& words() const { return words_; }

 private:
  WordList words_;
  Pages pages_;
  std::span<WordSlot> slots_;
};

}  // namespace hashgram
