// Prefix beam search for CTC (Graves and Jaitly, 2014; Hannun et al., 2014).
#pragma once

#include "ctc/frames.hpp"
#include "ctc/fusion.hpp"
#include "ctc/key_index.hpp"

namespace hashgram::ctc {

struct Hypothesis {
  Transcript transcript;
  std::vector<State> states;  // of each component, after the last word
  double acoustic;
  double combined;
};

// The search of one utterance, which may arrive in any number of parts.
class Search {
 public:
  // The decoder must outlive the search.
  Search(const Decoder& decoder, Settings settings, Detail detail);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  // If the logits are refused, the search is as it was.
  void feed(const Logits& logits);

  [[nodiscard]] bool has_probabilities() const { return has_probabilities_; }
  // The text of the beam that leads now.
  Trail::Revision leading_text();
  // The best text if the utterance ends here or, with Detail::kBeams, all the best in order. Only
  // those have states and scores. The search can go on afterwards.
  std::vector<Hypothesis> results(Detail detail);

 private:
  static constexpr LabelId kNoLabel = ~LabelId{0};

  // The parts of a beam that a frame changes, as they were before it.
  struct Source {
    double blank;
    double acoustic;
    Trail::Id tip;
    std::uint32_t end_frame;
  };

  [[nodiscard]] double lexicon_handicap(LabelId likeliest) const;
  void advance(std::span<const Emission> emissions);
  void stay(std::span<const Emission> emissions);
  void extend(Emission emission);
  void tighten();
  void select();
  void restart_words();
  void merge_histories();
  std::size_t raise_threshold();
  void collect_garbage();
  Array<Beam> finished_beams();

  const Alphabet& alphabet_;
  const bool has_closed_lexicon_;
  const Settings settings_;
  const Detail detail_;
  Fusion fusion_;
  Trail trail_;
  Frame row_;

  Array<Beam> beams_;
  std::size_t frame_ = 0;
  double shared_acoustic_ = 0;     // a part of every beam's score that is not stored in it
  LabelId sole_label_ = kNoLabel;  // the label of the frame before, if it had only one
  bool has_probabilities_ = false;
  bool is_feeding_ = false;
  std::size_t garbage_limit_ = 0;

  // For the current frame. The beams that it began with come first in `beams_`.
  Array<Source> sources_;
  Array<double> logp_;  // by label
  double threshold_ = 0;
  bool histories_changed_ = false;
  KeyIndex index_;
  Array<double> scores_;
  Array<std::uint32_t> listed_;
};

}  // namespace hashgram::ctc
