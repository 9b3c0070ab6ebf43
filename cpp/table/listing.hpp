// Reading the n-grams back out of a table.
#pragma once

#include <vector>

#include "table/table.hpp"

namespace hashgram {

// Some n-grams of one order.
struct NgramList {
  unsigned order = 0;
  Array<WordId> words;  // `order` ids for each n-gram, oldest first
  Array<Values> values;

  [[nodiscard]] std::size_t size() const { return values.size(); }
  std::span<const WordId> operator[](std::size_t i) const { return {&words[i * order], order}; }
};

// A small part of one order, which a thread can list by itself. Only table/ interprets the fields.
struct Slice {
  std::uint32_t region;
  std::uint32_t begin;
  std::uint32_t end;
};

// Gives the slices that together hold each n-gram of one order exactly once.
std::vector<Slice> slices_of(const Table& table, unsigned order);

// Gives the same slices in groups, each of which has room for about `capacity` n-grams.
std::vector<std::vector<Slice>> slice_groups(const Table& table, unsigned order,
                                             std::size_t capacity);

// Gives about the most bytes of a table that listing one slice reads.
std::size_t bytes_read_by_a_slice(const Table& table);

// Narrows a slice to a fair sample of about one n-gram in `one_in`.
Slice sample_of(Slice slice, std::uint64_t one_in);

// Replaces the contents of `list`, and releases the table's pages. Throws FormatError if the table
// is damaged.
void list_ngrams(const Table& table, Slice slice, NgramList& list);

}  // namespace hashgram
