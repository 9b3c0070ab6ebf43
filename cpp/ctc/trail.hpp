// The labels that the beams have emitted, from which their texts are spelled at the end.
#pragma once

#include <span>

#include "ctc/labels.hpp"

namespace hashgram::ctc {

struct WordFrames {
  std::uint32_t start;
  std::uint32_t end;  // the frame after the word's last
};

struct Transcript {
  std::string text;  // with one space between words
  std::vector<WordFrames> words;
};

// A tree in which each path is a beam's history. What all beams share is moved out of the tree into
// a transcript, so the tree stays small however long the input is.
class Trail {
 public:
  using Id = std::uint32_t;
  static constexpr Id kRoot = 0;

  struct Mark {
    Id parent;
    LabelId label : 31;
    LabelId starts_word : 1;
    std::uint32_t frame;
    std::uint32_t previous_end;  // the frame after the parent's label ended
  };

  explicit Trail(const Alphabet& alphabet) : alphabet_(&alphabet), marks_(1, Mark{}) {}

  [[nodiscard]] std::size_t size() const { return marks_.size(); }
  Id add(Mark mark) {
    marks_.push_back(mark);
    return static_cast<Id>(marks_.size() - 1);
  }

  // Drops every mark that leads to none of `tips`, and gives the tips their new ids.
  void keep(std::span<Id> tips);

  // `end` is the frame after the tip's label ended.
  [[nodiscard]] Transcript transcript(Id tip, std::uint32_t end, bool with_frames) const;

 private:
  void append(const Mark& mark, Transcript& transcript) const;

  const Alphabet* alphabet_;
  Array<Mark> marks_;  // parents come before their children
  Transcript settled_;
};

}  // namespace hashgram::ctc
