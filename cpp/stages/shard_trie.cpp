#include "stages/shard_trie.hpp"

#include <bit>
#include <stdexcept>

#include "platform/cpu.hpp"
#include "platform/parallel.hpp"
#include "platform/pipeline.hpp"
#include "vocab/word_index.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kLargeIndex = 1 << 18;

std::uint64_t bits(NgramKey key) { return std::bit_cast<std::uint64_t>(key); }

std::uint32_t hash(NgramKey key) {
  std::uint32_t mixed = key.word * 0x9E3779B1U + key.suffix * 0x85EBCA77U;
  mixed ^= mixed >> 15;
  return mixed * 0xC2B2AE3DU;
}

// Returns the first slot that is empty or has this hash.
std::uint32_t seek_hash(const std::uint32_t* slots, unsigned id_bits, std::uint32_t hash) {
  std::uint32_t at = hash >> (32 - id_bits);
  while (std::min((slots[at] ^ hash << id_bits) >> id_bits, ~slots[at]) != 0) [[unlikely]]
    at = (at + 1) & ~(~0U << id_bits);
  return at;
}

}  // namespace

void Interner::reserve(std::size_t keys) {
  if (2 * keys < slots_.size()) return;
  if (keys >= kAbsent / 8) throw std::length_error("too many n-grams share one context");
  // A large table that is not going to grow is left fuller, as MemoryNeeds assumes.
  const std::size_t spread = keys == size() && keys > kLargeIndex ? 2 : 3;
  const std::size_t count = std::bit_ceil(spread * keys + 2);
  keys_.reserve(keys);
  slots_.assign(count, kAbsent);
  id_bits_ = std::countr_zero(count);
  const auto home = [this](std::size_t id) { return hash(keys_[id]) >> (32 - id_bits_); };
  pipeline(
      size(), [&](std::size_t id) { return &slots_[home(id)]; },
      [&](std::size_t id) {
        std::size_t at = home(id);
        while (slots_[at] != kAbsent) at = (at + 1) & (count - 1);
        slots_[at] = hash(keys_[id]) << id_bits_ | static_cast<std::uint32_t>(id);
      });
}

std::uint32_t& Interner::slot_of(NgramKey key) {
  const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);
  const std::uint32_t tag = hash(key) << id_bits_;
  for (std::uint32_t at = hash(key) >> (32 - id_bits_);; at = (at + 1) & mask) {
    std::uint32_t& slot = slots_[at];
    if (slot == kAbsent || ((slot ^ tag) <= mask && bits(keys_[slot & mask]) == bits(key)))
      return slot;
  }
}

void Interner::intern(std::span<const NgramKey> keys, std::uint32_t* ids) {
  const std::size_t before = size();
  reserve(before + keys.size());
  keys_.resize(before + keys.size());
  const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);
  std::uint64_t differences = 0;
  dispatch(
      [&, keys, ids, mask, id_bits = id_bits_, known = keys_.data(), slots = slots_.data()](auto) {
        for (std::size_t i = 0; i < keys.size(); ++i) ids[i] = hash(keys[i]);
        // This assumes that keys with equal hashes are equal, which is checked below. New and known
        // keys take the same path, without a branch, because no processor could predict which comes
        // next.
        auto next = static_cast<std::uint32_t>(before);
        pipeline(
            keys.size(), [&](std::size_t i) { return slots + (ids[i] >> (32 - id_bits)); },
            [&](std::size_t i) {
              const std::uint32_t tag = ids[i] << id_bits;
              const std::uint32_t at = seek_hash(slots, id_bits, ids[i]);
              const auto is_new = static_cast<std::uint32_t>(slots[at] == kAbsent);
              const std::uint32_t slot = slots[at] & (tag | next | (is_new - 1));
              known[next] = keys[i];
              next += is_new;
              slots[at] = slot;
              ids[i] = slot & mask;
            });
        keys_.resize(next);
        // The check has a loop of its own so that its cache misses overlap.
        std::uint64_t any = 0;
        for (std::size_t i = 0; i < keys.size(); ++i) any |= bits(known[ids[i]]) ^ bits(keys[i]);
        differences = any;
      });

  if (differences == 0) return;
  // Two different keys had the same hash. The batch is undone and inserted again with exact
  // comparisons, so that ids do not depend on where batches begin.
  for (; size() > before; keys_.resize(size() - 1)) slot_of(keys_.back()) = kAbsent;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::uint32_t& slot = slot_of(keys[i]);
    if (slot == kAbsent) {
      slot = hash(keys[i]) << id_bits_ | static_cast<std::uint32_t>(size());
      keys_.push_back(keys[i]);
    }
    ids[i] = slot & mask;
  }
}

void Interner::find(std::span<const NgramKey> keys, std::uint32_t* ids) {
  reserve(size());
  const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);
  dispatch([=, id_bits = id_bits_, slots = slots_.data()](auto) {
    for (std::size_t i = 0; i < keys.size(); ++i) ids[i] = hash(keys[i]);
    pipeline(
        keys.size(), [&](std::size_t i) { return slots + (ids[i] >> (32 - id_bits)); },
        [&](std::size_t i) {
          const std::uint32_t slot = slots[seek_hash(slots, id_bits, ids[i])];
          ids[i] = slot == kAbsent ? kAbsent : slot & mask;
        });
  });
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (ids[i] == kAbsent || bits(keys_[ids[i]]) == bits(keys[i])) [[likely]]
      continue;
    const std::uint32_t slot = slot_of(keys[i]);
    ids[i] = slot == kAbsent ? kAbsent : slot & mask;
  }
}

Array<std::uint32_t> Interner::match(std::span<const NgramKey> keys,
                                     std::span<const std::uint32_t> suffixes) {
  Array<NgramKey> candidates(keys.size() + 1);
  Array<std::uint32_t> positions(keys.size() + 1);
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < keys.size(); ++i) {
    candidates[count] = {keys[i].word, suffixes[keys[i].suffix]};
    positions[count] = i;
    count += static_cast<std::size_t>(suffixes[keys[i].suffix] != kAbsent);
  }
  Array<std::uint32_t> found(count);
  find({candidates.data(), count}, found.data());
  Array<std::uint32_t> ids(keys.size(), kAbsent);
  for (std::size_t i = 0; i < count; ++i) ids[positions[i]] = found[i];
  return ids;
}

std::vector<Array<std::uint64_t>> ShardTrie::hashes(bool of_contexts) const {
  std::vector<Array<std::uint64_t>> all(orders() + 1, Array<std::uint64_t>(1, 0));
  for (unsigned order = 1; order <= orders(); ++order) {
    all[order].resize(size(order));
    for (std::size_t id = 0; id < size(order); ++id) {
      const NgramKey key = keys(order)[id];
      const std::uint64_t mixed = (all[order - 1][key.suffix] + key.word + 1) * kGoldenRatio;
      const std::uint64_t folded = (mixed ^ mixed >> 32) * kGoldenRatio;
      all[order][id] = of_contexts && order == 1 ? 0 : folded ^ folded >> 29;
    }
  }
  return all;
}

ShardTrie::ShardTrie(Store& store, std::uint32_t shard, unsigned orders) {
  ChunkReader reader(store, channels::kKeys[shard]);
  while (levels_.size() < orders) levels_.emplace_back(reader.next());
}

void ShardTrie::save(Store& store, std::uint32_t shard) const {
  ChunkWriter writer(store, channels::kKeys[shard]);
  for (const Interner& level : levels_) writer.write(level.keys());
}

std::vector<Array<std::uint32_t>> ShardTrie::context_ids() const {
  std::vector<Array<std::uint32_t>> ids(orders() + 1);
  ids[1].assign(size(1), 0);
  std::array<NgramKey, kBatch> batch;
  for (unsigned order = 2; order <= orders(); ++order) {
    const Array<NgramKey>& ngrams = keys(order);
    const std::uint32_t* shorter = ids[order - 1].data();
    Interner contexts;
    contexts.reserve(order == 2 ? 0 : ngrams.size() * 2 / 3);
    ids[order].resize(ngrams.size());
    for (std::size_t first = 0; first < ngrams.size(); first += kBatch) {
      const std::size_t count = std::min(kBatch, ngrams.size() - first);
      for (std::size_t i = 0; i < count; ++i) {
        batch[i] = {ngrams[first + i].word, shorter[ngrams[first + i].suffix]};
      }
      if (first % (64 * kBatch) == 0) poll_interrupt();
      contexts.intern({batch.data(), count}, &ids[order][first]);
    }
  }
  return ids;
}

}  // namespace hashgram
