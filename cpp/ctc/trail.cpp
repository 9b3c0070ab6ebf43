#include "ctc/trail.hpp"

namespace hashgram::ctc {

void Trail::spell(const Mark& mark, std::string& text) const {
  const Lexicon* closed = decoder_->closed_lexicon();
  if (closed != nullptr && mark.kind != kEndsWord) return;
  if (mark.kind != kContinuesWord && !text.empty()) text += ' ';
  text += closed != nullptr ? closed->text(mark.value) : decoder_->alphabet[mark.value].text;
}

void Trail::append(const Mark& mark, Transcript& transcript, Detail detail) const {
  auto& [text, words, labels] = transcript;
  spell(mark, text);
  if (detail == Detail::kText) return;
  if (mark.kind == kDropsWord) {
    labels.resize(words.back().first_label);
    return words.pop_back();
  }
  if (!words.empty() && mark.kind == (decoder_->closed_lexicon() ? kEndsWord : kOpensWord))
    words.back().end = mark.previous_end;
  if (mark.kind == kOpensWord)
    words.push_back({mark.frame, 0, static_cast<std::uint32_t>(labels.size()), kUncontested});
  words.back().margin = std::min(words.back().margin, mark.margin);
  if (detail == Detail::kWords && mark.kind != kEndsWord) labels.push_back(mark.value);
}

void Trail::contest(Id winner, Id loser, double margin) {
  const auto agree = [](const Mark& a, const Mark& b) {
    return a.value == b.value && a.kind == b.kind;
  };
  while (winner != loser && winner != kRoot && loser != kRoot &&
         agree(marks_[winner], marks_[loser])) {
    winner = marks_[winner].parent;
    loser = marks_[loser].parent;
  }
  if (winner == loser) return;
  // If the loser only adds labels, the winner's label before them is in doubt.
  do {
    marks_[winner].margin = std::min(marks_[winner].margin, static_cast<float>(margin));
    winner = marks_[winner].parent;
    while (loser > winner) loser = marks_[loser].parent;
  } while (winner != loser);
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
      append(marks_[id], settled_, detail_);
    } else {
      marks_[kept] = marks_[id];
      marks_[kept].parent = new_ids[marks_[id].parent];
      new_ids[id] = kept++;
    }
  }
  marks_.resize(kept);
  for (Id& tip : tips) tip = new_ids[tip];
  followed_.clear();
}

Transcript Trail::transcript(Id tip, std::uint32_t end, Detail detail) const {
  Array<Id> path;
  for (; tip != kRoot; tip = marks_[tip].parent) path.push_back(tip);
  Transcript transcript = settled_;
  for (std::size_t i = path.size(); i-- > 0;) append(marks_[path[i]], transcript, detail);
  if (!transcript.words.empty() && decoder_->closed_lexicon() == nullptr)
    transcript.words.back().end = end;
  return transcript;
}

Trail::Revision Trail::follow(Id tip) {
  std::size_t unchanged = followed_.empty() ? followed_settled_ : followed_text_.size();
  Array<Id> path;
  for (;; tip = marks_[tip].parent) {
    for (; !followed_.empty() && followed_.back().mark > tip;
         followed_.resize(followed_.size() - 1))
      unchanged = followed_.back().bytes_before;
    if (tip == kRoot || (!followed_.empty() && followed_.back().mark == tip)) break;
    path.push_back(tip);
  }
  followed_text_.resize(unchanged);
  followed_text_.append(settled_.text, std::exchange(followed_settled_, settled_.text.size()));
  for (std::size_t i = path.size(); i-- > 0;) {
    followed_.push_back({path[i], followed_text_.size()});
    spell(marks_[path[i]], followed_text_);
  }
  return {followed_text_, unchanged};
}

}  // namespace hashgram::ctc
