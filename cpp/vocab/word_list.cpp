#include "vocab/word_list.hpp"

#include <stdexcept>
#include <string>

#include "text/lines.hpp"

namespace hashgram {

WordId WordList::add(std::string_view word) {
  const WordId id = size();
  if (id == kMaxWords) {
    throw std::invalid_argument("more than " + std::to_string(kMaxWords) +
                                " distinct words; use a subword tokenizer");
  }
  const std::size_t end = offsets_.back();
  text_.resize(end + word.size() + Words::kPadding, 0);
  word.copy(&text_[end], word.size());
  offsets_.push_back(end + word.size());
  return id;
}

WordList WordList::from_lines(std::string_view text, WordId size) {
  std::vector<std::string_view> lines;
  split_lines(text, lines);
  if (lines.size() != size) throw std::invalid_argument("expected one line for each word");
  WordList list;
  for (const std::string_view line : lines) list.add(line);
  return list;
}

WordList WordList::from_parts(std::span<const std::uint64_t> offsets, std::span<const char> text) {
  WordList list;
  list.offsets_.clear();
  list.offsets_.append(offsets.begin(), offsets.end());
  list.text_.resize(text.size() + Words::kPadding, 0);
  std::ranges::copy(text, list.text_.begin());
  return list;
}

void WordList::index_into(std::span<WordSlot> slots) const {
  const auto slot = [&](std::size_t id) { return slot_for((*this)[id], id); };
  pipeline(
      size(), [&](std::size_t id) { return &slots[home_of(slot(id), slots.size())]; },
      [&](std::size_t id) {
        std::size_t at = home_of(slot(id), slots.size());
        while (slots[at].tail != 0) at = at + 1 == slots.size() ? 0 : at + 1;
        slots[at] = slot(id);
      });
}

WordList with_markers(WordList words) {
  for (const std::string_view marker : {kStartText, kEndText}) {
    WordId id = 0;
    while (id < words.size() && words[id] != marker) ++id;
    if (id == words.size()) words.add(marker);
  }
  return words;
}

void GrowingVocabulary::intern(const Words& words, WordId* ids) {
  const std::size_t most = words_.size() + words.count;
  if (2 * most >= slots_.size()) {
    const std::size_t count = 4 * most + 64;
    pages_ = Pages(count * sizeof(WordSlot));
    slots_ = {reinterpret_cast<WordSlot*>(pages_.bytes().data()), count};
    words_.index_into(slots_);
  }
  find_words(
      slots_, words, ids, [&](std::size_t i, WordId id) { return words_[id] == words[i]; },
      [&](std::string_view word, WordSlot slot, std::size_t at) {
        slot.id = words_.add(word);
        slots_[at] = slot;
        return slot.id;
      });
}

void GrowingVocabulary::find(const Words& words, WordId* ids) const {
  find_words(
      slots_, words, ids, [&](std::size_t i, WordId id) { return words_[id] == words[i]; },
      [](std::string_view, const WordSlot&, std::size_t) { return kNoWord; });
}

WordId GrowingVocabulary::intern(std::string_view word) {
  std::string padded(word);
  padded.resize(word.size() + Words::kPadding);
  const std::array<std::uint32_t, 2> edges{0, static_cast<std::uint32_t>(word.size())};
  WordId id = kUnknown;
  intern({padded.data(), edges.data(), 1}, &id);
  return id;
}

}  // namespace hashgram
