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
  constexpr std::size_t kRun = 2048;
  const auto stored = static_cast<WordId>(offsets_.size() - 1);
  const auto unknown = [](std::string_view, const WordSlot&, std::size_t) { return kUnknown; };
  for (std::size_t first = 0; first < words.count; first += kRun, ids += kRun) {
    const Words run = words.part(first, std::min(kRun, words.count - first));
    // Confirming a long word takes two more cache misses, so those are done together afterwards.
    std::array<std::uint32_t, kRun> unconfirmed;
    std::size_t count = 0;
    const auto put_off = [&](std::size_t i, WordId id) {
      unconfirmed[count++] = static_cast<std::uint32_t>(i);
      prefetch(&offsets_[std::min(id, stored)]);
      return true;
    };
    find_words(slots_, run, ids, put_off, unknown);
    for (std::size_t i = 0; i < run.count; ++i) ids[i] = ids[i] < stored ? ids[i] : kUnknown;
    for (std::size_t k = 0; k < count; ++k) prefetch(spelling(ids[unconfirmed[k]]).data());
    for (const std::uint32_t i : std::span(unconfirmed).first(count)) {
      const auto confirm = [&](std::size_t, WordId id) { return spelling(id) == run[i]; };
      if (!confirm(0, ids[i])) find_words(slots_, run.part(i, 1), ids + i, confirm, unknown);
    }
  }
}

DraftVocabulary::DraftVocabulary(const WordList& spellings, WordId size, bool closes_sentences)
    : slots_(sizeof(WordSlot) * 2 * spellings.size()),
      vocabulary_(index_words(spellings, slots_), spellings.offsets(), spellings.text(), size,
                  closes_sentences) {}

WordList words_of(const WordMap& word_map) {
  WordList words;
  for (WordId id = 0; id < word_map.size(); ++id) words.add(word_map.spelling(id));
  return words;
}

}  // namespace hashgram
