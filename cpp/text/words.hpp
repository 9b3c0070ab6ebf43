#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "platform/memory.hpp"

namespace hashgram {

inline constexpr std::size_t kMaxWordBytes = std::size_t{1} << 30;

constexpr bool is_whitespace(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

// How a whitespace byte is spelled inside a token.
constexpr std::string_view whitespace_name(char byte) {
  return byte == ' '
             ? "▁"
             : std::string_view("<0x09><0x0A><0x0B><0x0C><0x0D>").substr(6 * (byte - '\t'), 6);
}

// A list of words that lie inside one text. At least kPadding readable bytes follow each word.
struct Words {
  static constexpr std::size_t kPadding = 16;

  const char* text = nullptr;
  const std::uint32_t* edges = nullptr;  // word i is text[edges[2i], edges[2i + 1])
  std::size_t count = 0;
  bool ascii = false;  // false may also mean that it was not checked

  [[nodiscard]] Words part(std::size_t first, std::size_t size) const {
    return {text, edges + 2 * first, size, ascii};
  }
  std::string_view operator[](std::size_t i) const {
    return {text + edges[2 * i], edges[2 * i + 1] - edges[2 * i]};
  }
};

// ARPA files and lmplz allow a vertical tab or a form feed inside a word. In our own sentences,
// those separate words.
enum class Separators : std::uint8_t { kWhitespace, kWithoutFormFeeds };

// Gathers short texts into one, and splits it at ASCII whitespace, 64 bytes at a time.
class WordSplitter {
 public:
  explicit WordSplitter(Separators separators = Separators::kWhitespace)
      : separators_(separators) {}

  void clear() { size_ = 0; }
  [[nodiscard]] std::size_t size() const { return size_; }

  // Adds `text` and a space. Returns the offset at which the next text will start.
  std::size_t append(std::string_view text);

  // The result is valid until the next append.
  Words split();

  // Counts the words before an offset, which must come just after a separator. Call split() first.
  [[nodiscard]] std::size_t words_before(std::size_t offset) const {
    const Block& block = blocks_[offset / 64];
    return (block.edges_before + std::popcount(block.edges & ~(~std::uint64_t{0} << offset % 64))) /
           2;
  }

 private:
  struct Block {
    std::uint64_t edges;  // a bit for each byte that starts a word or follows one
    std::uint64_t edges_before;
  };

  Separators separators_;
  Array<char> text_;
  std::size_t size_ = 0;
  Array<Block> blocks_;
  Array<std::uint32_t> edges_;
};

}  // namespace hashgram
