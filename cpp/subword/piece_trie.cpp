#include "subword/piece_trie.hpp"

#include <bit>
#include <stdexcept>

#include "text/utf8.hpp"

namespace hashgram {

PieceTrie::PieceTrie(std::size_t most_characters) {
  if (most_characters >= 1 << 28) throw std::invalid_argument("the pieces take over 256 MiB");
  nodes_ = PagedArray<Node>(std::bit_ceil(most_characters + most_characters / 4 + 64));
}

void PieceTrie::add(std::string_view text, WordId piece, float score) {
  Node* node = nullptr;
  for (const char32_t character : Utf8Codes(text)) {
    const std::uint32_t parent = name_of(node);
    node = &slot(parent, character);
    if (node->parent == kEmpty) *node = {parent, character, kNoWord, 0};
  }
  if (node != nullptr) node->piece = piece, node->score = score;
}

WordId PieceTrie::find(std::string_view text) const {
  const Match match = longest_prefix(text);
  return match.bytes == text.size() ? match.piece : kNoWord;
}

PieceTrie::Match PieceTrie::longest_prefix(std::string_view text) const {
  Match longest;
  const Node* node = nullptr;
  for (std::size_t at = 0; at < text.size();) {
    const auto [bytes, character] = first_utf8_character(text.substr(at));
    if ((node = child(node, character)) == nullptr) break;
    at += bytes;
    if (node->piece != kNoWord) longest = {at, node->piece};
  }
  return longest;
}

}  // namespace hashgram
