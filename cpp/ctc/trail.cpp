#include "ctc/trail.hpp"

namespace hashgram::ctc {

void Trail::append(const Mark& mark, Transcript& transcript) const {
  if (mark.starts_word != 0) {
    if (!transcript.words.empty()) transcript.words.back().end = mark.previous_end;
    if (!transcript.text.empty()) transcript.text += ' ';
    transcript.words.push_back({mark.frame, mark.frame});
  }
  transcript.text += (*alphabet_)[mark.label].text;
}

void Trail::keep(std::span<Id> tips) {
  Array<std::uint32_t> users(marks_.size(), 0);
  for (const Id tip : tips) ++users[tip];
  for (std::size_t id = marks_.size(); id-- > 1;) users[marks_[id].parent] += users[id];

  Array<Id> new_ids(marks_.size(), kRoot);
  Id kept = 1;
  for (std::size_t id = 1; id < marks_.size(); ++id) {
    if (users[id] == 0) continue;
    if (users[id] == tips.size()) {
      append(marks_[id], settled_);
    } else {
      marks_[kept] = marks_[id];
      marks_[kept].parent = new_ids[marks_[id].parent];
      new_ids[id] = kept++;
    }
  }
  marks_.resize(kept);
  for (Id& tip : tips) tip = new_ids[tip];
}

Transcript Trail::transcript(Id tip, std::uint32_t end, bool with_frames) const {
  Array<Id> path;
  for (; tip != kRoot; tip = marks_[tip].parent) path.push_back(tip);
  Transcript transcript{settled_.text, with_frames ? settled_.words : std::vector<WordFrames>{}};
  for (std::size_t i = path.size(); i-- > 0;) append(marks_[path[i]], transcript);
  if (!with_frames) transcript.words.clear();
  if (!transcript.words.empty()) transcript.words.back().end = end;
  return transcript;
}

}  // namespace hashgram::ctc
