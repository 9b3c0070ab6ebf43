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
  frequent_.find(*this, words, ids,
                 [this](const Words& others, WordId* found) { find_in_slots(others, found); });
}

void Vocabulary::find_in_slots(const Words& words, WordId* ids) const {
  constexpr std::size_t kFew = 24;
  if (words.count <= kFew) return find_each(words, ids);
  for (std::size_t first = 0; first < words.count; first += kRun)
    find_run(words.part(first, std::min(kRun, words.count - first)), ids + first);
}

void Vocabulary::find_each(const Words& words, WordId* ids) const {
  find_words(
      slots_, words, ids, [&](std::size_t i, WordId id) { return spelling(id) == words[i]; },
      [](std::string_view, const WordSlot&, std::size_t) { return kUnknown; });
  for (std::size_t i = 0; i < words.count; ++i) ids[i] = checked(ids[i]);
}

// Rare words are the ones that get here, and nothing about them can be predicted: not whether they
// are long or known, nor how many slots must be tried. So each pass takes one step for a list of
// words, and makes the list for the next pass without a branch.
void Vocabulary::find_run(const Words& words, WordId* ids) const {
  const std::span<const WordSlot> slots = slots_;
  std::array<WordSlot, kRun> keys;  // with the slot to try in place of the id
  std::array<std::uint32_t, kRun> long_words;
  std::size_t long_count = 0;
  for (std::uint32_t i = 0; i < words.count; ++i) {
    keys[i] = start_of_word(words[i], 0);
    long_words[long_count] = i;
    long_count += static_cast<std::size_t>(words[i].size() > kInlineBytes);
  }
  for (std::size_t k = 0; k < long_count; ++k)
    keys[long_words[k]] = slot_for(words[long_words[k]], 0);

  std::array<std::uint32_t, kRun> waiting;
  std::size_t left = 0;
  const auto try_slot = [&](std::size_t i) {
    WordSlot& key = keys[i];
    const WordSlot& slot = slots[key.id++];
    const auto matches = static_cast<std::uint32_t>(have_same_key(slot, key));
    ids[i] = slot.id & (0 - matches);
    if (key.id == slots.size()) [[unlikely]]
      key.id = 0;
    waiting[left] = static_cast<std::uint32_t>(i);
    left += static_cast<std::uint32_t>(slot.tail != 0) & ~matches;
  };
  stream(
      words.count,
      [&](std::size_t i) { return &slots[keys[i].id = home_of(keys[i], slots.size())]; }, try_slot);
  for (std::size_t tried = 1; left > 0 && tried < slots.size();
       ++tried) {  // a damaged table may be full
    for (const std::uint32_t i : std::span(waiting.data(), std::exchange(left, 0))) try_slot(i);
  }
  for (std::size_t i = 0; i < words.count; ++i) ids[i] = checked(ids[i]);

  // A long word has only matched by its hash so far.
  for (const std::uint32_t i : std::span(long_words.data(), std::exchange(long_count, 0))) {
    prefetch(&offsets_[ids[i]]);
    long_words[long_count] = i;
    long_count += static_cast<std::size_t>(ids[i] != kUnknown);
  }
  const std::span unconfirmed(long_words.data(), long_count);
  for (const std::uint32_t i : unconfirmed) prefetch(spelling(ids[i]).data());
  for (const std::uint32_t i : unconfirmed) {
    if (spelling(ids[i]) != words[i]) find_each(words.part(i, 1), ids + i);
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
