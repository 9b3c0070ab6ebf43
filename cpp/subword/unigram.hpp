// SentencePiece's unigram search, which finds the segmentation with the best sum of scores.
//
// The library keeps a sentence's running score in single precision. So if a chunk has two almost
// equally good segmentations, the winner depends on how the score of the text before it was
// rounded. A search without rounding finds how large that score may grow before it can matter.
// Past that limit, repeating the library's arithmetic gives the library's choice.
#pragma once

#include <span>

#include "subword/model.hpp"
#include "subword/piece_trie.hpp"

namespace hashgram {

// Versions of the library differ in these points.
struct Arithmetic {
  bool compares_unrounded;    // whether a new path's score is compared before it is rounded
  float restarts_below;       // the running score at which it counts from zero again
  bool rewards_user_symbols;  // with a tenth for each byte after the first; if not, we decline them
};

class Unigram {
 public:
  // `scores` has those of the trie's pieces by id, and NaN for one that the search must decline.
  Unigram(const PieceTrie& trie, Array<float> scores, float lowest_score, Arithmetic arithmetic);

  std::optional<Leeway> segment(std::string_view chunk, Array<WordId>& pieces) const;

  // The library's running score, after it has gone on over some pieces without a restart.
  [[nodiscard]] float add_scores(float running, std::span<const WordId> pieces) const;
  // Segments a chunk as the library does at this running score, and returns the new one.
  float segment_at(float running, std::string_view chunk, Array<WordId>& pieces) const;

 private:
  // The best path that ends after some characters of a chunk.
  struct Path {
    double score;
    double runner_up;
    std::uint32_t from;
    WordId piece;
  };

  template <bool Rounds>
  bool search(std::string_view chunk, float running, Array<Path>& paths) const;
  static void trace(std::span<const Path> paths, Array<WordId>& pieces);

  const PieceTrie* trie_;
  Array<float> scores_;
  float unknown_score_;
  float largest_step_ = 0;  // in magnitude
  Arithmetic arithmetic_;
};

}  // namespace hashgram
