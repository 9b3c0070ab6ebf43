// A trie of pieces, with an edge for each character.
#pragma once

#include <string_view>

#include "platform/memory.hpp"
#include "vocab/word_index.hpp"

namespace hashgram {

class PieceTrie {
 public:
  // The nodes form a hash table by their parent and character. A node's index names it.
  struct Node {
    std::uint32_t parent;
    char32_t character;
    WordId piece;  // kNoWord if no piece ends here
    float score;
  };

  explicit PieceTrie(std::size_t most_characters = 0);
  void add(std::string_view text, WordId piece, float score = 0);

  // Follows an edge from a node, or from the root if that is null. Returns null if there is none.
  [[nodiscard]] const Node* child(const Node* node, char32_t character) const {
    const Node& found = slot(name_of(node), character);
    return found.parent == kEmpty ? nullptr : &found;
  }

  [[nodiscard]] WordId find(std::string_view text) const;

  struct Match {
    std::size_t bytes = 0;
    WordId piece = kNoWord;
  };
  // The longest piece that the text starts with.
  [[nodiscard]] Match longest_prefix(std::string_view text) const;

 private:
  static constexpr std::uint32_t kEmpty = 0, kRoot = 1;

  [[nodiscard]] std::uint32_t name_of(const Node* node) const {
    return node == nullptr ? kRoot : static_cast<std::uint32_t>(node - nodes_.data()) + kRoot + 1;
  }

  [[nodiscard]] Node& slot(std::uint32_t parent, char32_t character) const {
    for (std::size_t at = (std::uint64_t{parent} << 21 | character) * kGoldenRatio >> 32;; ++at) {
      Node& node = nodes_[at & (nodes_.size() - 1)];
      if ((node.parent == parent && node.character == character) || node.parent == kEmpty)
        return node;
    }
  }

  PagedArray<Node> nodes_;
};

}  // namespace hashgram
