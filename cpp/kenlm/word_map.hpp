#pragma once

#include <optional>

#include "kenlm/hashing.hpp"
#include "vocab/frequent_words.hpp"
#include "vocab/word_map.hpp"

namespace hashgram::kenlm {

// Finds words by their hashes. It can spell them only if the file has a word list.
class HashedWordMap final : public WordMap {
 public:
  using Spellings = std::optional<std::span<const std::byte>>;  // may run on into other data

  HashedWordMap(std::span<const std::byte> table, WordId size, Spellings word_list);

  [[nodiscard]] WordId size() const override { return size_; }
  [[nodiscard]] Boundaries boundaries() const override { return boundaries_; }
  void find(const Words& words, WordId* ids) const override;
  [[nodiscard]] std::string_view spelling(WordId id) const override;

 private:
  void find_by_hash(const Words& words, WordId* ids) const;

  FrequentWords frequent_;
  ProbingTable<const std::byte> table_;
  WordId size_;
  Boundaries boundaries_;
  Spellings word_list_;
  Array<std::size_t> starts_;
};

// Enters a word into zeroed records.
void enter_word(std::span<std::byte> table, std::uint64_t hash, WordId id);

}  // namespace hashgram::kenlm
