// Sentences as indices into a list of their distinct words. Subword pieces and token ids arrive in
// this form, so that each distinct word is looked up only once.
#pragma once

#include <string>

#include "vocab/encoder.hpp"

namespace hashgram {

// Words that are kept in the form that WordMap::find() takes.
class WordBuffer {
 public:
  void add(std::string_view word);
  [[nodiscard]] Words view() const { return {text_.data(), edges_.data(), edges_.size() / 2}; }

 private:
  Array<char> text_;
  Array<std::uint32_t> edges_;
};

struct IndexedView {
  Words words;
  EncodedView indices;
};

struct IndexedText {
  WordBuffer words;  // a word may be listed more than once
  Encoded indices{{}, {0}};

  [[nodiscard]] IndexedView view() const { return {words.view(), indices.view()}; }
  // Adds the sentences of another text after this one's.
  void append(const IndexedText& other);
};

// Replaces each number with its index among the distinct numbers. Returns those, in the order in
// which they first appear.
Array<std::uint32_t> index_numbers(std::span<std::uint32_t> numbers);

// Writes ids[index] to `out` for each index of the sentences.
EncodedView translate(const EncodedView& indices, std::span<const WordId> ids, Encoded& out);

// Appends one sentence's words to `out`, each followed by a space.
void spell_sentence(const IndexedView& text, std::size_t sentence, std::string& out);

}  // namespace hashgram
