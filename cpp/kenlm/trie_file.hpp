// The parts of a file in one of KenLM's trie layouts.
#pragma once

#include <bit>
#include <memory>

#include "kenlm/header.hpp"
#include "kenlm/word_map.hpp"
#include "model/values.hpp"
#include "platform/allowance.hpp"

namespace hashgram::kenlm {

// The bit-packed records of one order, from 2 up.
struct PackedLevel {
  const std::byte* records = nullptr;
  std::uint64_t count = 0;
  unsigned word_bits = 0;
  unsigned probability_bits = 0;
  unsigned backoff_bits = 0;  // 0 at the highest order
  unsigned next_bits = 0;
  const std::byte* probabilities = nullptr;  // the quantizer's tables, if there is one
  const std::byte* backoffs = nullptr;
  std::span<const std::byte> pointers;  // where each value of a pointer's high bits begins

  [[nodiscard]] unsigned width() const {
    return word_bits + probability_bits + backoff_bits + next_bits;
  }
  [[nodiscard]] std::uint64_t field(std::uint64_t record, unsigned offset, unsigned bits) const {
    return read_bits(records, record * width() + offset, bits);
  }

  [[nodiscard]] Values values(std::uint64_t record) const {
    if (probabilities == nullptr) {
      return {
          std::bit_cast<float>(static_cast<std::uint32_t>(field(record, word_bits, 31)) | 1U << 31),
          std::bit_cast<float>(
              static_cast<std::uint32_t>(field(record, word_bits + 31, backoff_bits)))};
    }
    return {load_unaligned<float>(probabilities + sizeof(float) * field(record,
                                                                        word_bits + backoff_bits,
                                                                        probability_bits)),
            backoff_bits == 0
                ? 0
                : load_unaligned<float>(backoffs +
                                        sizeof(float) * field(record, word_bits, backoff_bits))};
  }

  [[nodiscard]] const std::byte* address(std::uint64_t record) const {
    return records + record * width() / 8;
  }
  [[nodiscard]] WordId word(std::uint64_t record) const {
    return static_cast<WordId>(field(record, 0, word_bits));
  }

  // Returns the index of a record's first child. `high` must hold the high bits of that index for
  // some earlier record, and is advanced to this record's.
  [[nodiscard]] std::uint64_t next(std::uint64_t record, std::uint64_t& high) const {
    while ((high + 1) * 8 < pointers.size() &&
           load_unaligned<std::uint64_t>(&pointers[(high + 1) * 8]) <= record)
      ++high;
    return (high << next_bits) + field(record, width() - next_bits, next_bits);
  }
};

class TrieFile {
 public:
  // `parts` must be positioned just after the header.
  TrieFile(const Header& header, PartReader parts);

  [[nodiscard]] unsigned order() const { return static_cast<unsigned>(levels_.size()) - 1; }
  [[nodiscard]] const WordMap& word_map() const { return *word_map_; }
  // `order` must be at least 2.
  [[nodiscard]] const PackedLevel& level(unsigned order) const { return levels_[order]; }
  [[nodiscard]] Values unigram(WordId word) const {
    return load_unaligned<Values>(unigrams_ + word * kUnigramBytes);
  }
  [[nodiscard]] std::uint64_t first_bigram(WordId word) const {
    return load_unaligned<std::uint64_t>(unigrams_ + word * kUnigramBytes + sizeof(Values));
  }

  // Converts the file to a table. The file must have its word list.
  [[nodiscard]] Pages import(const Allowance& allowance) const;

 private:
  static constexpr std::size_t kUnigramBytes = 16;

  void index_words(std::span<const std::byte> hashes);
  void read_quantizer(PartReader& parts);

  Array<std::byte> word_table_;
  std::unique_ptr<HashedWordMap> word_map_;
  const std::byte* unigrams_;
  std::vector<PackedLevel> levels_;  // by order
};

}  // namespace hashgram::kenlm
