// A subword tokenizer that the core runs itself, with exactly its library's tokens.
//
// It works in two steps. It first cuts a text into chunks, at places that no piece can cross. Then
// it segments each chunk alone. Chunks are about as long as words in any script, and come again as
// often, so the second step can be cached.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "platform/memory.hpp"
#include "vocab/ids.hpp"

namespace hashgram {

class Unigram;

// Stands in place of a piece's id, with the code point of a character that no piece has.
inline constexpr WordId kUnknownCharacter = WordId{1} << 31;

// A text as a model reads it. Chunk i is text[edges[i], edges[i + 1]).
struct Chunks {
  static constexpr std::size_t kPadding = 32;  // the readable bytes after the text
  static constexpr std::size_t kLongestText = UINT32_MAX;

  Array<char> text;
  Array<std::uint32_t> edges;
  std::size_t count = 0;

  std::string_view operator[](std::size_t i) const {
    return {text.data() + edges[i], edges[i + 1] - edges[i]};
  }
};

// A unigram model's choice of pieces can depend on the score of the text before them, as
// unigram.hpp explains. This tells how far a chunk's pieces hold.
struct Leeway {
  float cost = 0;  // the most by which they add to the magnitude of the running score
  float limit = std::numeric_limits<float>::infinity();  // they hold below this magnitude
};

// Threads may share a model. Either step may decline, which leaves the text to the library.
class SubwordModel {
 public:
  virtual ~SubwordModel() = default;

  [[nodiscard]] virtual bool cut(std::string_view text, Chunks& chunks) const = 0;
  // Appends the chunk's pieces.
  virtual std::optional<Leeway> segment(std::string_view chunk, Array<WordId>& pieces) const = 0;
  // The search that decides a chunk past its limit.
  [[nodiscard]] virtual const Unigram* unigram() const { return nullptr; }
};

}  // namespace hashgram
