#include "vocab/frequent_words.hpp"

#include "platform/cpu.hpp"

namespace hashgram {
namespace {

constexpr unsigned kFrequentBits = 14;
constexpr std::size_t kFrequentSlots = std::size_t{1} << kFrequentBits;
constexpr std::size_t kPrefetched = 128;

std::uint32_t frequent_slot(const WordSlot& key) {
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
  std::size_t count = 0;
  dispatch([&]<class Simd>(Simd) {
    std::array<std::uint32_t, kRun + kGroup> has;
    std::array<WordSlot, kPrefetched> keys;  // with the slot in place of the id
    for (std::size_t first = 0; first < words.count; first += kPrefetched) {
      const std::size_t size = std::min(kPrefetched, words.count - first);
      for (std::size_t i = 0; i < size; ++i) {
        WordSlot key = start_of_word(words[first + i], 0);
        prefetch(&slots[key.id = frequent_slot(key)]);
        keys[i] = key;
      }
      for (std::size_t i = 0; i < size; ++i) {
        const WordSlot& slot = slots[keys[i].id];
        has[first + i] = static_cast<std::uint32_t>(have_same_key(slot, keys[i]));
        ids[first + i] = slot.id;
      }
    }
    std::fill_n(&has[words.count], kGroup, 1);
    for (std::uint32_t i = 0; i < words.count; i += kGroup)
      count += Simd::list_bits(Simd::equal_lanes(&has[i], 0), i, &others.positions[count]);
  });
  for (std::size_t k = 0; k < count; ++k)
    std::copy_n(&words.edges[2 * std::size_t{others.positions[k]}], 2, &others.edges[2 * k]);
  return count;
}

}  // namespace hashgram
