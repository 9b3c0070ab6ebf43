// The labels that the beams have emitted, from which their texts are spelled.
#pragma once

#include <limits>
#include <span>

#include "ctc/decoder.hpp"

namespace hashgram::ctc {

inline constexpr float kUncontested = std::numeric_limits<float>::infinity();

struct Transcript {
  struct Word {
    std::uint32_t start;
    std::uint32_t end;  // the frame after the word's last
    std::uint32_t first_label;
    float margin;  // by how much its beam beat the best that differed here
  };

  std::string text;  // with one space between words
  std::vector<Word> words;
  std::vector<LabelId> labels;  // those that have text
};

// A tree in which each path is a beam's history. What all beams share is moved out of the tree into
// a transcript, so the tree stays small however long the input is.
class Trail {
 public:
  using Id = std::uint32_t;
  static constexpr Id kRoot = 0;

  // The last two only occur with a closed lexicon, whose words are written when they end.
  enum Kind : std::uint8_t { kContinuesWord, kOpensWord, kEndsWord, kDropsWord };

  struct Mark {
    Id parent;
    std::uint32_t value : 30;  // a label, or for kEndsWord the lexicon's entry
    std::uint32_t kind : 2;
    std::uint32_t frame;
    std::uint32_t previous_end;  // the frame after the label before it ended
    float margin = kUncontested;
  };

  Trail(const Decoder& decoder, Detail detail)
      : decoder_(&decoder), detail_(detail), marks_(1, Mark{}) {}

  [[nodiscard]] std::size_t size() const { return marks_.size(); }
  Id add(Mark mark) {
    marks_.push_back(mark);
    return static_cast<Id>(marks_.size() - 1);
  }

  // Notes the margin on the part of the winner's path that differs from the loser's.
  void contest(Id winner, Id loser, double margin);

  // Drops every mark that leads to none of `tips`, and gives the tips their new ids.
  void keep(std::span<Id> tips);

  // `end` is the frame after the tip's label ended.
  [[nodiscard]] Transcript transcript(Id tip, std::uint32_t end, Detail detail) const;

  struct Revision {
    std::string_view text;
    std::size_t unchanged;  // bytes at its start, since the call before
  };
  // A path's text, in a time that depends only on how it differs from the path of the call before.
  Revision follow(Id tip);

 private:
  struct Followed {
    Id mark;
    std::size_t bytes_before;
  };

  void spell(const Mark& mark, std::string& text) const;
  void append(const Mark& mark, Transcript& transcript, Detail detail) const;

  const Decoder* decoder_;
  Detail detail_;
  Array<Mark> marks_;  // parents come before their children
  Transcript settled_;

  std::string followed_text_;
  std::size_t followed_settled_ = 0;  // the bytes of it that came from settled_
  Array<Followed> followed_;
};

}  // namespace hashgram::ctc
