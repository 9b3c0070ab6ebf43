// The table is the default layout: a hash table with exact keys. Nothing outside this folder knows
// how its bytes are arranged. tools/check_includes.py lists the headers that other folders may use.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "model/values.hpp"
#include "platform/error.hpp"
#include "table/spec.hpp"
#include "vocab/vocabulary.hpp"

namespace hashgram {

class TableReader;
struct Allowance;

// Where an n-gram is stored, if it is. Only table/ interprets the fields.
struct Place {
  static Place of_word(WordId word) { return {0, word}; }
  [[nodiscard]] bool is_found() const { return node != ~std::uint32_t{0}; }

  std::uint32_t segment;
  std::uint32_t node;
};

// A read-only view of a table's bytes, which are called its image. Threads may share it.
class Table {
 public:
  // `image` must start on a cache line and outlive the table. Throws FormatError if it is damaged.
  // Pass `transient` only for a mapped file, to make release_pages() take effect.
  explicit Table(std::span<const std::byte> image, bool transient = false);

  [[nodiscard]] const TableSpec& spec() const { return spec_; }
  [[nodiscard]] unsigned order() const { return spec_.order; }
  [[nodiscard]] const Vocabulary& vocabulary() const { return *vocabulary_; }
  // The values of each word, by id.
  [[nodiscard]] std::span<const Values> unigrams() const { return unigrams_; }
  // The number of n-grams of each order, starting with the unigrams.
  [[nodiscard]] std::span<const std::uint64_t> ngram_counts() const;

  // Looks up one n-gram, given oldest word first. Its ids must be below spec().words. At the
  // highest order, the backoff is always kNoContext.
  [[nodiscard]] std::optional<Values> find(std::span<const WordId> ngram) const;
  // Looks up many n-grams of one length, given end to end. Their cache misses overlap.
  [[nodiscard]] Array<std::optional<Values>> find_all(std::span<const WordId> ngrams,
                                                      unsigned length) const;

  // Drops the n-grams' pages from resident memory. Code that reads a whole table under a memory
  // budget calls this as it goes.
  void release_pages() const;

  // For the other files of this folder.
  [[nodiscard]] const TableReader& reader() const { return *reader_; }

 private:
  std::shared_ptr<const TableReader> reader_;
  TableSpec spec_;
  const Vocabulary* vocabulary_;
  std::span<const Values> unigrams_;
  bool transient_;
};

// Makes a table that has only the words, the unigrams and the rule of `table`. To save space, its
// index of words is fuller than usual.
Pages unigram_table(const Table& table);

// Makes a copy of a table with a new spelling for each word.
Pages respelled_table(const Table& table, WordList words, const Allowance& allowance);

}  // namespace hashgram
