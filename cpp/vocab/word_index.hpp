// The hash table from words to ids, which GrowingVocabulary and Vocabulary share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "platform/pipeline.hpp"
#include "text/words.hpp"
#include "vocab/ids.hpp"

namespace hashgram {

// A word of up to 11 bytes lies in its slot along with its length, so finding it touches one cache
// line. The slot of a longer word holds a hash, and a match is confirmed against the spelling.
struct WordSlot {
  std::uint64_t head;
  std::uint32_t tail;  // 0 in an empty slot
  WordId id;
};
static_assert(sizeof(WordSlot) == 16);

inline constexpr std::size_t kInlineBytes = 11;
inline constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

inline std::uint64_t hash_long_word(std::string_view word) {
  std::uint64_t hash = word.size();
  const auto absorb = [&](std::size_t at) {
    hash = (hash ^ load_unaligned<std::uint64_t>(word.data() + at)) * kGoldenRatio;
    hash ^= hash >> 29;
  };
  for (std::size_t at = 0; at + 8 < word.size(); at += 8) absorb(at);
  absorb(word.size() - 8);
  return hash;
}

// Makes the slot of a short word. A longer word gives a slot that is never stored. Reads 12 bytes
// from the word's start, whatever its length.
inline WordSlot start_of_word(std::string_view word, WordId id) {
  struct Mask {
    std::uint64_t head;
    std::uint32_t tail;
    std::uint32_t length;
  };
  static constexpr auto kMasks = [] {
    std::array<Mask, kInlineBytes + 2> masks{};
    for (std::uint32_t size = 1; size < masks.size(); ++size) {
      const Mask& shorter = masks[size - 1];
      masks[size] = {shorter.head << 8 | 0xFF, size > 8 ? (shorter.tail << 8 | 0xFF) & 0xFFFFFF : 0,
                     size << 24};
    }
    return masks;
  }();
  const Mask& mask = kMasks[std::min(word.size(), kInlineBytes + 1)];
  return {load_unaligned<std::uint64_t>(word.data()) & mask.head,
          (load_unaligned<std::uint32_t>(word.data() + 8) & mask.tail) | mask.length, id};
}

inline WordSlot slot_for(std::string_view word, WordId id) {
  if (word.size() > kInlineBytes) return {hash_long_word(word), ~std::uint32_t{0}, id};
  return start_of_word(word, id);
}

inline bool have_same_key(const WordSlot& a, const WordSlot& b) {
  return ((a.head ^ b.head) | (a.tail ^ b.tail)) == 0;
}

inline std::uint32_t home_of(const WordSlot& slot, std::size_t slot_count) {
  std::uint64_t hash = (slot.head + slot.tail * 0xD6E8FEB86659FD93) * kGoldenRatio;
  hash = (hash ^ hash >> 32) * kGoldenRatio;
  return static_cast<std::uint32_t>((hash >> 32) * slot_count >> 32);
}

// Looks up each word by linear probing. For a long word, confirm(i, id) must say whether word i
// really has that id. For an absent word, missing(word, slot content, index of the empty slot) must
// return the id to use.
template <class Confirm, class Missing>
void find_words(std::span<const WordSlot> slots, const Words& words, WordId* ids,
                const Confirm& confirm, const Missing& missing) {
  std::array<WordSlot, kInFlight> wanted;  // with the home slot in place of the id
  const auto start = [&](std::size_t i) {
    WordSlot key = slot_for(words[i], 0);
    key.id = home_of(key, slots.size());
    wanted[i % wanted.size()] = key;
    return &slots[key.id];
  };
  const auto finish = [&](std::size_t i) {
    const WordSlot& key = wanted[i % wanted.size()];
    std::size_t at = key.id;
    for (std::size_t left = slots.size(); left > 0; --left) {  // a damaged table may be full
      const WordSlot& slot = slots[at];
      if (have_same_key(slot, key) && (key.tail != ~std::uint32_t{0} || confirm(i, slot.id)))
          [[likely]] {
        ids[i] = slot.id;
        return;
      }
      if (slot.tail == 0) break;
      if (++at == slots.size()) at = 0;
    }
    ids[i] = missing(words[i], key, at);
  };
  pipeline(words.count, start, finish);
}

}  // namespace hashgram
