// A hashed trie that gives an id to each distinct n-gram of one shard, and to each of their
// suffixes. Shards are planned so that it fits in the processor's cache.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "shuffle/rows.hpp"
#include "stages/channels.hpp"

namespace hashgram {

inline constexpr std::uint32_t kAbsent = ~std::uint32_t{0};

// Numbers the distinct keys that it is given, in order of appearance.
class Interner {
 public:
  Interner() = default;
  explicit Interner(Array<NgramKey> keys) : keys_(std::move(keys)) {}

  [[nodiscard]] const Array<NgramKey>& keys() const { return keys_; }
  [[nodiscard]] std::size_t size() const { return keys_.size(); }

  void reserve(std::size_t keys);
  void intern(std::span<const NgramKey> keys, std::uint32_t* ids);
  // Gives kAbsent for a key that has not been interned.
  void find(std::span<const NgramKey> keys, std::uint32_t* ids);
  // Finds the n-grams of another trie in this one. `suffixes` gives the id here of each n-gram one
  // order down in that trie. Returns their ids here, or kAbsent.
  Array<std::uint32_t> match(std::span<const NgramKey> keys,
                             std::span<const std::uint32_t> suffixes);
  void drop_index() { slots_ = Array<std::uint32_t>(); }

 private:
  // Returns the slot that holds a key, or the empty slot where it would go.
  std::uint32_t& slot_of(NgramKey key);

  Array<NgramKey> keys_;
  // A linear-probing table. A slot has an id in its low bits, and part of the key's hash above
  // that.
  Array<std::uint32_t> slots_;
  unsigned id_bits_ = 0;
};

class ShardTrie {
 public:
  explicit ShardTrie(unsigned orders) : levels_(orders) {}
  // Loads the trie that save() wrote for a shard.
  ShardTrie(Store& store, std::uint32_t shard, unsigned orders);
  void save(Store& store, std::uint32_t shard) const;

  [[nodiscard]] unsigned orders() const { return static_cast<unsigned>(levels_.size()); }
  Interner& level(unsigned order) { return levels_[order - 1]; }
  [[nodiscard]] const Array<NgramKey>& keys(unsigned order) const {
    return levels_[order - 1].keys();
  }
  [[nodiscard]] std::size_t size(unsigned order) const { return keys(order).size(); }

  // Writes an n-gram's `order` words, oldest first.
  void spell(unsigned order, std::uint32_t id, WordId* words) const {
    for (; order > 0; --order) {
      const NgramKey key = keys(order)[id];
      *words++ = key.word;
      id = key.suffix;
    }
  }

  // Inserts each row's n-gram, from its last word leftwards, up to the trie's highest order. Calls
  // visit(order, row, id, whether this is the longest) for each of its suffixes.
  template <class Visit>
  void insert(const Rows& rows, const Visit& visit) {
    descend(rows, &Interner::intern, visit);
  }
  // Works like insert(), but adds nothing. It stops at the first suffix whose id is kAbsent.
  template <class Visit>
  void find(const Rows& rows, const Visit& visit) {
    descend(rows, &Interner::find, visit);
  }

  // Returns a hash of the words of each n-gram, or of its context. The result is indexed by order
  // and then by id.
  [[nodiscard]] std::vector<Array<std::uint64_t>> hashes(bool of_contexts) const;
  // Numbers the distinct contexts of each order, and returns the number of each n-gram's context.
  // The result is indexed by order and then by id.
  [[nodiscard]] std::vector<Array<std::uint32_t>> context_ids() const;

 private:
  using Step = void (Interner::*)(std::span<const NgramKey>, std::uint32_t*);
  static constexpr std::size_t kBatch = 1024;

  template <class Visit>
  void descend(const Rows& rows, Step step, const Visit& visit) {
    std::array<NgramKey, kBatch> keys;
    std::array<std::uint32_t, kBatch> ids;
    std::array<std::uint32_t, kBatch> active;
    const std::size_t width = rows.width();
    const unsigned deepest = std::min<unsigned>(orders(), rows.length);
    for (std::size_t first = 0; first < rows.size(); first += kBatch) {
      const Token* oldest = &rows.cells[first * width + rows.length - 1];
      std::size_t count = std::min(kBatch, rows.size() - first);
      for (std::uint32_t i = 0; i < count; ++i) {
        active[i] = i;
        keys[i] = {word_of(oldest[i * width]), 0};
      }
      for (unsigned order = 1; count > 0; ++order, --oldest) {
        (level(order).*step)({keys.data(), count}, ids.data());
        if (order == deepest) {
          for (std::size_t i = 0; i < count; ++i) visit(order, first + active[i], ids[i], true);
          break;
        }
        std::array<std::uint32_t, kBatch> goes_on;
        for (std::size_t i = 0; i < count; ++i) {
          const Token* token = oldest + active[i] * width;
          goes_on[i] = static_cast<std::uint32_t>(extends(token[0], token[-1])) &
                       static_cast<std::uint32_t>(ids[i] != kAbsent);
          keys[i] = {word_of(token[-1]), ids[i]};
        }
        std::size_t left = 0;
        for (std::size_t i = 0; i < count; ++i) {
          visit(order, first + active[i], ids[i], goes_on[i] == 0);
          if (goes_on[i] == 0) continue;
          active[left] = active[i];
          keys[left++] = keys[i];
        }
        count = left;
      }
    }
  }

  std::vector<Interner> levels_;
};

}  // namespace hashgram
