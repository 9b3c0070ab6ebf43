#include "vocab/frequent_words.hpp"

namespace hashgram {
namespace {

constexpr unsigned kFrequentBits = 14;
constexpr std::size_t kFrequentSlots = std::size_t{1} << kFrequentBits;

std::size_t frequent_slot(const WordSlot& key) {
  return (key.head + key.tail) * kGoldenRatio >> (64 - kFrequentBits);
}

}  // namespace

bool FrequentWords::prepare(const WordMap& word_map, std::size_t lookups) const {
  // Only one thread sees the count pass the limit. The others go on without the index meanwhile.
  const std::size_t before = lookups_.fetch_add(lookups, std::memory_order_relaxed);
  constexpr std::size_t kLimit = 2 * kFrequentSlots;
  if (before >= kLimit || before + lookups < kLimit) return false;

  slots_.assign(kFrequentSlots, {});
  for (WordId id = 0; id < std::min<std::size_t>(word_map.size(), kFrequentSlots); ++id) {
    const std::string_view word = word_map.spelling(id);
    if (word.empty() || word.size() > kInlineBytes) continue;
    std::array<char, Words::kPadding> padded{};
    word.copy(padded.data(), word.size());
    const std::array<std::uint32_t, 2> edges{0, static_cast<std::uint32_t>(word.size())};
    WordSlot key = slot_for({padded.data(), word.size()}, id);
    WordSlot& slot = slots_[frequent_slot(key)];
    if (slot.tail != 0) continue;
    // A file may spell two words alike, so the model's own index gives the id.
    word_map.find({padded.data(), edges.data(), 1}, &key.id);
    slot = key;
  }
  ready_.store(true, std::memory_order_release);
  return true;
}

std::size_t FrequentWords::find_run(const Words& given, WordId* ids, Others& others) const {
  const Words words = given;
  const WordSlot* slots = slots_.data();
  std::array<std::uint8_t, kRun> lacks;
  for (std::size_t i = 0; i < words.count; ++i) {
    const WordSlot key = start_of_word(words[i], 0);
    const WordSlot& slot = slots[frequent_slot(key)];
    ids[i] = slot.id;
    lacks[i] = static_cast<std::uint8_t>(!have_same_key(slot, key));
  }
  std::size_t count = 0;
#pragma GCC unroll 4
  for (std::uint32_t i = 0; i < words.count; ++i) {
    others.positions[count] = i;
    count += lacks[i];
  }
  for (std::size_t k = 0; k < count; ++k)
    std::copy_n(&words.edges[2 * std::size_t{others.positions[k]}], 2, &others.edges[2 * k]);
  return count;
}

}  // namespace hashgram
