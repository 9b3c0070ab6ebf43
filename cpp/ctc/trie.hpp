// The prefix tree that holds a model's words and a call's hotwords.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "platform/memory.hpp"

namespace hashgram::ctc {

// Spells text in codes below 64, so that one word of bits tells which children a node has. In an
// alphabet of over 64 characters, each takes several codes.
class Speller {
 public:
  // The alphabet is the space and the characters of a UTF-8 text.
  explicit Speller(std::string_view text);

  // Appends the codes of UTF-8 text. If a character is not in the alphabet, it appends nothing and
  // returns false.
  bool spell(std::string_view text, std::string& codes) const;
  [[nodiscard]] unsigned codes_per_character() const { return width_; }

 private:
  std::vector<std::uint32_t> ranks_;  // by code point, counted from 1
  unsigned width_ = 1;
};

class Trie {
 public:
  using Node = std::uint32_t;
  static constexpr Node kRoot = 1;
  static constexpr Node kNowhere = 0;  // it has no children and no value
  static constexpr std::uint32_t kNoValue = ~std::uint32_t{0};

  // A key is codes[begin, end). Of equal keys, the one with the least value is kept.
  struct Key {
    std::size_t begin;
    std::size_t end;
    std::uint32_t value;
  };

  Trie() : Trie({}, {}) {}
  Trie(std::string_view codes, Array<Key> keys);

  // Children have higher numbers than their parents.
  [[nodiscard]] Node size() const { return static_cast<Node>(cells_.size()); }
  [[nodiscard]] std::uint32_t value(Node node) const { return cells_[node].value; }
  [[nodiscard]] Node first_child(Node node) const { return cells_[node].first_child; }
  [[nodiscard]] Node end_of_children(Node node) const {
    return cells_[node].first_child + std::popcount(cells_[node].children);
  }

  [[nodiscard]] Node child(Node node, char code) const {
    const Cell& cell = cells_[node];
    // Children are stored from the highest code down, so one shift both finds and counts.
    const std::uint64_t from_code = cell.children >> static_cast<unsigned char>(code);
    return (cell.first_child + std::popcount(from_code) - 1) &
           (0 - static_cast<Node>(from_code & 1));
  }
  [[nodiscard]] Node walk(Node node, std::string_view codes) const {
    for (const char code : codes) node = child(node, code);
    return node;
  }
  void prefetch_node(Node node) const { prefetch(&cells_[node]); }

 private:
  struct Cell {
    std::uint64_t children = 0;
    Node first_child = 0;
    std::uint32_t value = kNoValue;
  };

  Array<Cell> cells_;
};

}  // namespace hashgram::ctc
