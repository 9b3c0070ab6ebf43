#include "vocab/vocabulary.hpp"

#include "platform/error.hpp"

namespace hashgram {
namespace {

std::span<const WordSlot> index_words(const WordList& spellings, const Pages& pages) {
  const std::span slots(reinterpret_cast<WordSlot*>(pages.bytes().data()),
                        pages.bytes().size() / sizeof(WordSlot));
  spellings.index_into(slots);
  return slots;
}

}  // namespace

Vocabulary::Vocabulary(std::span<const WordSlot> slots, std::span<const std::uint64_t> offsets,
                       std::span<const char> text, WordId size, bool closes_sentences)
    : slots_(slots), offsets_(offsets), text_(text), size_(size) {
  const WordId start = boundaries_.start_marker = find_word_or_marker(kStartText);
  const WordId end = boundaries_.end_marker = find_word_or_marker(kEndText);
  bool sound = start != kUnknown && end != kUnknown;
  for (WordId id = size; id < offsets.size() - 1; ++id) sound &= id == start || id == end;
  if (!sound) throw FormatError("the vocabulary is damaged");
  if (start < size) boundaries_.start = start;
  if (closes_sentences) boundaries_.end = end < size ? end : kUnknown;
}

void Vocabulary::find(const Words& words, WordId* ids) const {
  find_words(
      slots_, words, ids, [this](WordId id) { return spelling(id); },
      [](std::string_view, const WordSlot&, std::size_t) { return kUnknown; });
  const auto stored = static_cast<WordId>(offsets_.size() - 1);
  for (std::size_t i = 0; i < words.count; ++i) ids[i] = ids[i] < stored ? ids[i] : kUnknown;
}

DraftVocabulary::DraftVocabulary(const WordList& spellings, WordId size, bool closes_sentences)
    : slots_(sizeof(WordSlot) * 2 * spellings.size()),
      vocabulary_(index_words(spellings, slots_), spellings.offsets(), spellings.text(), size,
                  closes_sentences) {}

}  // namespace hashgram
