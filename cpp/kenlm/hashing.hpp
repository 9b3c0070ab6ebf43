// The hash tables of KenLM's probing layout.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "platform/memory.hpp"
#include "vocab/ids.hpp"

namespace hashgram::kenlm {

// Austin Appleby's MurmurHash64A, with seed 0. Reads up to 8 bytes past the word's end.
inline std::uint64_t hash_padded_word(std::string_view word) {
  constexpr std::uint64_t kFactor = 0xC6A4A7935BD1E995;
  const auto fold = [](std::uint64_t value) { return value ^ value >> 47; };
  std::uint64_t hash = word.size() * kFactor;
  for (; word.size() >= 8; word.remove_prefix(8)) {
    hash = (hash ^ fold(load_unaligned<std::uint64_t>(word.data()) * kFactor) * kFactor) * kFactor;
  }
  const std::uint64_t tail =
      load_unaligned<std::uint64_t>(word.data()) & ~(~std::uint64_t{0} << 8 * word.size());
  return fold(fold((hash ^ tail) * (word.empty() ? 1 : kFactor)) * kFactor);
}

// An n-gram's key starts as the id of its last word, and this mixes in each earlier word.
constexpr std::uint64_t extend_key(std::uint64_t key, WordId word) {
  return key * 8978948897894561157U ^ (word + std::uint64_t{1}) * 17894857484156487943U;
}

inline constexpr std::size_t kKeyBytes = 8;
inline constexpr std::size_t kWordRecordBytes = 12;

// A linear-probing table of records of `stride` bytes. Each starts with its key, which is 0 if the
// record is empty.
template <class Byte>
class ProbingTable {
 public:
  ProbingTable() = default;
  ProbingTable(std::span<Byte> bytes, std::size_t stride)
      : bytes_(bytes),
        stride_(stride),
        buckets_(bytes.size() / stride),
        reciprocal_(~std::uint64_t{0} / std::max<std::uint64_t>(buckets_, 1)) {
    for (std::size_t at = 0; at < kCacheLine; at += stride) starts_ |= last_start_ = 1U << at / 4;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_.size(); }

  // The home is the key modulo the number of buckets. A division would take longer than the rest of
  // a lookup, so the quotient is estimated by Barrett's method, which may give 1 too little.
  [[nodiscard]] Byte* home(std::uint64_t key) const {
    const auto quotient = static_cast<std::uint64_t>(__uint128_t{key} * reciprocal_ >> 64);
    const std::uint64_t rest = key - quotient * buckets_;
    return bytes_.data() + std::min(rest, rest - buckets_) * stride_;
  }

  // Passes over the records in the next 64 bytes that are neither empty nor the key's, but not over
  // the last of them. It compares half of each key, and takes no branch that depends on them.
  template <class Simd>
  [[nodiscard]] Byte* skim(Byte* record, std::uint64_t key) const {
    if (bytes_.data() + bytes_.size() - record < std::ptrdiff_t{2 * kCacheLine}) [[unlikely]]
      return record;
    const auto stops = [&](std::size_t first) {
      const auto* cells = reinterpret_cast<const std::uint32_t*>(record) + first;
      return Simd::equal_lanes(cells, static_cast<std::uint32_t>(key)) |
             Simd::equal_lanes(cells, 0);
    };
    return record + 4 * static_cast<std::size_t>(
                            std::countr_zero(((stops(0) | stops(8) << 8) & starts_) | last_start_));
  }

  // Tells whether a record is the key's or is empty.
  static bool ends_search(const std::byte* record, std::uint64_t key) {
    const auto stored = load_unaligned<std::uint64_t>(record);
    return std::min(stored, stored ^ key) == 0;
  }

  // Probes from the key's home. Returns the key's record, or the empty one where it would go, or
  // null if the table is full.
  [[nodiscard]] Byte* seek(Byte* record, std::uint64_t key) const {
    for (std::uint64_t left = buckets_; left > 0; --left) {
      if (ends_search(record, key)) return record;
      record += stride_;
      if (record == bytes_.data() + bytes_.size()) [[unlikely]]
        record = bytes_.data();
    }
    return nullptr;
  }
  static bool is_filled(const std::byte* record) {
    return record != nullptr && load_unaligned<std::uint64_t>(record) != 0;
  }

 private:
  std::span<Byte> bytes_;
  std::size_t stride_ = 1;
  std::uint64_t buckets_ = 1;
  std::uint64_t reciprocal_ = ~std::uint64_t{0};
  // Of the sixteen 32-bit cells from a record on, these bits mark those that start a record.
  unsigned starts_ = 0;
  unsigned last_start_ = 1;
};

}  // namespace hashgram::kenlm
