#include "train/shard_trie.hpp"

#include <bit>
#include <stdexcept>

#include "platform/cpu.hpp"
#include "platform/parallel.hpp"
#include "platform/pipeline.hpp"
#include "vocab/word_index.hpp"

namespace hashgram {
namespace {

std::uint64_t bits(Name name) { return std::bit_cast<std::uint64_t>(name); }

std::uint32_t hash(Name name) {
  std::uint32_t mixed = name.word * 0x9E3779B1U + name.suffix * 0x85EBCA77U;
  mixed ^= mixed >> 15;
  return mixed * 0xC2B2AE3DU;
}

// The first slot that is empty or has this hash.
std::uint32_t seek_hash(const std::uint32_t* slots, unsigned id_bits, std::uint32_t hash) {
  std::uint32_t at = hash >> (32 - id_bits);
  while (std::min((slots[at] ^ hash << id_bits) >> id_bits, ~slots[at]) != 0) [[unlikely]]
    at = (at + 1) & ~(~0U << id_bits);
  return at;
}

}  // namespace

void Interner::reserve(std::size_t names) {
  if (2 * names < slots_.size()) return;
  if (names >= kAbsent / 8) throw std::length_error("too many n-grams share one context");
  const std::size_t count = std::bit_ceil(3 * names + 2);
  names_.reserve(names);
  slots_.assign(count, kAbsent);
  id_bits_ = std::countr_zero(count);
  const auto home = [this](std::size_t id) { return hash(names_[id]) >> (32 - id_bits_); };
  pipeline(
      size(), [&](std::size_t id) { return &slots_[home(id)]; },
      [&](std::size_t id) {
        std::size_t at = home(id);
        while (slots_[at] != kAbsent) at = (at + 1) & (count - 1);
        slots_[at] = hash(names_[id]) << id_bits_ | static_cast<std::uint32_t>(id);
      });
}

std::uint32_t& Interner::slot_of(Name name) {
  const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);
  const std::uint32_t tag = hash(name) << id_bits_;
  for (std::uint32_t at = hash(name) >> (32 - id_bits_);; at = (at + 1) & mask) {
    std::uint32_t& slot = slots_[at];
    if (slot == kAbsent || ((slot ^ tag) <= mask && bits(names_[slot & mask]) == bits(name)))
      return slot;
  }
}

void Interner::intern(std::span<const Name> names, std::uint32_t* ids) {
  const std::size_t before = size();
  reserve(before + names.size());
  names_.resize(before + names.size());
  const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);
  std::uint64_t differences = 0;
  dispatch([&, names, ids, mask, id_bits = id_bits_, known = names_.data(),
            slots = slots_.data()](auto) {
    for (std::size_t i = 0; i < names.size(); ++i) ids[i] = hash(names[i]);
    // Equal hashes are taken for equal names. New and known names take one path, without a branch,
    // since no processor could predict which comes next.
    auto next = static_cast<std::uint32_t>(before);
    pipeline(
        names.size(), [&](std::size_t i) { return slots + (ids[i] >> (32 - id_bits)); },
        [&](std::size_t i) {
          const std::uint32_t tag = ids[i] << id_bits;
          const std::uint32_t at = seek_hash(slots, id_bits, ids[i]);
          const auto is_new = static_cast<std::uint32_t>(slots[at] == kAbsent);
          const std::uint32_t slot = slots[at] & (tag | next | (is_new - 1));
          known[next] = names[i];
          next += is_new;
          slots[at] = slot;
          ids[i] = slot & mask;
        });
    names_.resize(next);
    // Checked in a loop of its own, the names' cache misses overlap.
    std::uint64_t any = 0;
    for (std::size_t i = 0; i < names.size(); ++i) any |= bits(known[ids[i]]) ^ bits(names[i]);
    differences = any;
  });

  if (differences == 0) return;
  // Two names shared a hash. The batch is undone and entered exactly, so that ids are the same
  // wherever batches begin.
  for (; size() > before; names_.resize(size() - 1)) slot_of(names_.back()) = kAbsent;
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::uint32_t& slot = slot_of(names[i]);
    if (slot == kAbsent) {
      slot = hash(names[i]) << id_bits_ | static_cast<std::uint32_t>(size());
      names_.push_back(names[i]);
    }
    ids[i] = slot & mask;
  }
}

void Interner::find(std::span<const Name> names, std::uint32_t* ids) {
  reserve(size());
  const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);
  dispatch([=, id_bits = id_bits_, slots = slots_.data()](auto) {
    for (std::size_t i = 0; i < names.size(); ++i) ids[i] = hash(names[i]);
    pipeline(
        names.size(), [&](std::size_t i) { return slots + (ids[i] >> (32 - id_bits)); },
        [&](std::size_t i) {
          const std::uint32_t slot = slots[seek_hash(slots, id_bits, ids[i])];
          ids[i] = slot == kAbsent ? kAbsent : slot & mask;
        });
  });
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (ids[i] == kAbsent || bits(names_[ids[i]]) == bits(names[i])) [[likely]]
      continue;
    const std::uint32_t slot = slot_of(names[i]);
    ids[i] = slot == kAbsent ? kAbsent : slot & mask;
  }
}

Array<std::uint32_t> Interner::match(std::span<const Name> names,
                                     std::span<const std::uint32_t> suffixes) {
  Array<Name> candidates(names.size() + 1);
  Array<std::uint32_t> positions(names.size() + 1);
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < names.size(); ++i) {
    candidates[count] = {names[i].word, suffixes[names[i].suffix]};
    positions[count] = i;
    count += static_cast<std::size_t>(suffixes[names[i].suffix] != kAbsent);
  }
  Array<std::uint32_t> found(count);
  find({candidates.data(), count}, found.data());
  Array<std::uint32_t> ids(names.size(), kAbsent);
  for (std::size_t i = 0; i < count; ++i) ids[positions[i]] = found[i];
  return ids;
}

std::vector<Array<std::uint64_t>> Trie::hashes(bool of_contexts) const {
  std::vector<Array<std::uint64_t>> all(orders() + 1, Array<std::uint64_t>(1, 0));
  for (unsigned order = 1; order <= orders(); ++order) {
    all[order].resize(size(order));
    for (std::size_t id = 0; id < size(order); ++id) {
      const Name name = names(order)[id];
      const std::uint64_t mixed = (all[order - 1][name.suffix] + name.word + 1) * kGoldenRatio;
      const std::uint64_t folded = (mixed ^ mixed >> 32) * kGoldenRatio;
      all[order][id] = of_contexts && order == 1 ? 0 : folded ^ folded >> 29;
    }
  }
  return all;
}

Trie::Trie(Store& store, Mailbox mailbox, unsigned orders) {
  ColumnReader reader(store, mailbox);
  while (levels_.size() < orders) levels_.emplace_back(reader.next<Name>());
}

void Trie::post(Store& store, Mailbox mailbox) const {
  ColumnWriter writer(store, mailbox);
  for (const Interner& level : levels_) writer.write(level.names());
}

std::vector<Array<std::uint32_t>> Trie::context_ids() const {
  std::vector<Array<std::uint32_t>> ids(orders() + 1);
  ids[1].assign(size(1), 0);
  std::array<Name, kBatch> batch;
  for (unsigned order = 2; order <= orders(); ++order) {
    const Array<Name>& ngrams = names(order);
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
