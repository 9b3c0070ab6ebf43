#pragma once

#include "ctc/trie.hpp"

namespace hashgram::ctc {

// Finds hotwords and hot phrases in a text as it is spelled. It is Aho and Corasick's automaton,
// except that a match must start and end at the edge of a word. A step's cost does not depend on
// the number of phrases.
class Hotwords {
 public:
  // The longest unfinished match. Trie::kRoot is the start of a word, and Trie::kNowhere is the
  // inside of a word that is part of no phrase.
  using Node = Trie::Node;

  // Each line is a phrase, whose words are separated by any whitespace. Each has a weight.
  Hotwords(const Speller& speller, std::string_view lines, std::span<const double> weights);

  // The numbers of the lines that the labels cannot spell, counted from 0.
  [[nodiscard]] const std::vector<std::size_t>& unspelled() const { return unspelled_; }

  // A bound on the weight that one word's end and the credit after it can add.
  [[nodiscard]] double largest_gain() const { return largest_gain_; }

  // The largest share of a positive weight that the text's end has spelled.
  [[nodiscard]] float credit(Node node) const { return notes_[node].credit; }

  // Moves over some codes, and adds the weights of the phrases that they finish to `gain`.
  [[nodiscard]] Node advance(Node node, std::string_view codes, double& gain) const {
    for (std::size_t i = 0; i < codes.size(); i += space_.size()) {
      const std::string_view character(codes.data() + i, space_.size());
      node = is_space(character) ? end_word(node, gain) : follow(node, character);
    }
    return node;
  }

  [[nodiscard]] Node end_word(Node node, double& gain) const {
    if (notes_[node].starts_word) return node;
    node = follow(node, space_);
    gain += notes_[node].gain;
    return notes_[node].unfinished;
  }

 private:
  struct Notes {
    double gain = 0;
    float credit = 0;
    Node suffix = Trie::kNowhere;   // the longest other match that ends here
    Node unfinished = Trie::kRoot;  // after a space, the longest match that can still grow
    bool starts_word = false;
  };

  static bool is_space(std::string_view character) {
    for (const char code : character) {
      if (code != 0) return false;
    }
    return true;
  }

  [[nodiscard]] Node follow(Node node, std::string_view character) const {
    for (; node != Trie::kNowhere; node = notes_[node].suffix) {
      if (const Node next = trie_.walk(node, character); next != Trie::kNowhere) return next;
    }
    return Trie::kNowhere;
  }

  void annotate(std::string_view codes, std::span<const Trie::Key> keys,
                std::span<const double> weights);

  std::string space_;
  Trie trie_;
  Array<Notes> notes_;
  double largest_gain_ = 0;
  std::vector<std::size_t> unspelled_;
};

}  // namespace hashgram::ctc
