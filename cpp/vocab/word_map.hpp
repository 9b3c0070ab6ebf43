#pragma once

#include <string_view>

#include "text/words.hpp"
#include "vocab/ids.hpp"

namespace hashgram {

// How a model marks the ends of a sentence.
struct Boundaries {
  // The ids that "<s>" and "</s>" in a text are given. They may lie past the model's words.
  WordId start_marker = kNoWord;
  WordId end_marker = kNoWord;
  // The words that open and close a sentence, or kNoWord if the model has none.
  WordId start = kNoWord;
  WordId end = kNoWord;
};

// Maps a model's words to ids and back. It may be our own vocabulary or another toolkit's.
class WordMap {
 public:
  virtual ~WordMap() = default;

  [[nodiscard]] virtual WordId size() const = 0;
  [[nodiscard]] virtual Boundaries boundaries() const = 0;
  // Gives each word kUnknown, an id below size(), or one of the marker ids in boundaries().
  virtual void find(const Words& words, WordId* ids) const = 0;
  // Throws FormatError if the model does not hold the spelling of its words.
  [[nodiscard]] virtual std::string_view spelling(WordId id) const = 0;

  // Looks up one word exactly as given, even if it holds whitespace. A marker that is not among the
  // model's words gives kUnknown.
  [[nodiscard]] WordId find_word(std::string_view word) const;

 protected:
  [[nodiscard]] WordId find_word_or_marker(std::string_view word) const;
};

}  // namespace hashgram
