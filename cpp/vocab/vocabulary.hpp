#pragma once

#include <cstdint>
#include <span>

#include "vocab/frequent_words.hpp"
#include "vocab/word_list.hpp"
#include "vocab/word_map.hpp"

namespace hashgram {

// A read-only vocabulary that lies in a model's bytes. Damaged bytes cannot make it read out of
// bounds.
class Vocabulary final : public WordMap {
 public:
  // The first `size` spellings are the model's words. If "<s>" or "</s>" is not among them, it
  // comes after them, so that it can still be recognised in a text.
  Vocabulary(std::span<const WordSlot> slots, std::span<const std::uint64_t> offsets,
             std::span<const char> text, WordId size, bool closes_sentences);

  [[nodiscard]] WordId size() const override { return size_; }
  [[nodiscard]] Boundaries boundaries() const override { return boundaries_; }
  void find(const Words& words, WordId* ids) const override;
  [[nodiscard]] std::string_view spelling(WordId id) const override {
    if (id >= offsets_.size() - 1) return {};
    const std::uint64_t end = std::min<std::uint64_t>(offsets_[id + 1], text_.size());
    const std::uint64_t start = std::min(offsets_[id], end);
    return {text_.data() + start, end - start};
  }

 private:
  static constexpr std::size_t kRun = 512;

  void find_in_slots(const Words& words, WordId* ids) const;
  void find_each(const Words& words, WordId* ids) const;
  void find_run(const Words& words, WordId* ids) const;
  // A damaged slot may hold any id.
  [[nodiscard]] WordId checked(WordId id) const {
    return id < static_cast<WordId>(offsets_.size() - 1) ? id : kUnknown;
  }

  FrequentWords frequent_;
  std::span<const WordSlot> slots_;
  std::span<const std::uint64_t> offsets_;
  std::span<const char> text_;
  WordId size_;
  Boundaries boundaries_;
};

// The vocabulary of a model that is still being built. `spellings` must outlive it.
class DraftVocabulary {
 public:
  DraftVocabulary(const WordList& spellings, WordId size, bool closes_sentences);
  const Vocabulary& operator*() const { return vocabulary_; }

 private:
  Pages slots_;
  Vocabulary vocabulary_;
};

// Copies a model's words. Sentence markers that are not among those words are left out.
WordList words_of(const WordMap& word_map);

}  // namespace hashgram
