// SentencePiece's unigram search, for words that have two almost equally good segmentations.
//
// The library keeps a sentence's running score in single precision. So which of the two wins
// depends on how the score of the text before the word was rounded, and cannot be cached. Repeating
// the library's arithmetic for such a word gives the library's choice.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "vocab/word_list.hpp"

namespace hashgram {

// Versions of the library differ in these two points.
struct Arithmetic {
  bool compares_unrounded;  // whether a new path's score is compared before it is rounded
  float restarts_below;     // the running score at which it counts from zero again
};

class Unigram {
 public:
  // A piece that is never matched in text has an infinite score. One whose score is not known has
  // NaN. Without `arithmetic`, near ties can be found but not decided.
  Unigram(const WordList& pieces, std::span<const float> scores,
          std::optional<Arithmetic> arithmetic);

  // The score of each piece, followed by one 0.
  [[nodiscard]] std::span<const float> scores() const { return scores_; }
  [[nodiscard]] bool can_decide_ties() const { return arithmetic_.has_value(); }

  // Measures by how much the segmentation `pieces` of a word beats any other. In `pieces`, an id
  // past the last piece is a run of unknown characters. Returns NaN if this search cannot explain
  // why the library chose them.
  [[nodiscard]] float margin(std::string_view word, std::span<const WordId> pieces) const;

  // Tells whether rounding cannot overcome a word's margin, at a running score.
  static bool is_clear(float margin, float running) { return margin > running * -0x1p-23F; }
  // Above this running score, the library does not restart it inside a word of so many pieces.
  [[nodiscard]] float lowest_without_restart(std::size_t pieces) const;

  // Segments a word as the library would after text whose score is `running`, and returns the new
  // running score. A run of unknown characters becomes kNoWord.
  float segment(std::string_view word, float running, Array<WordId>& pieces) const;

 private:
  // The best path that ends at one byte of a word.
  struct Node {
    double score;
    double runner_up;
    std::uint32_t from;
    WordId piece;
  };

  // An edge of the trie of pieces. The slots form a hash table, and a slot's index names a node.
  struct Slot {
    std::uint64_t parent : 30;
    std::uint64_t byte : 8;
    std::uint64_t piece : 26;
  };

  [[nodiscard]] std::size_t slot_of(std::size_t parent, char byte) const;
  std::span<const Node> search(std::string_view word, float running,
                               const std::optional<Arithmetic>& rounding) const;
  static void trace(std::span<const Node> nodes, Array<WordId>& pieces);

  Array<float> scores_;
  Array<Slot> slots_;
  float unknown_score_ = 0;
  std::size_t longest_piece_ = 0;
  std::optional<Arithmetic> arithmetic_;
};

}  // namespace hashgram
