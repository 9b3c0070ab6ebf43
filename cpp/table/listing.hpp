// Reading the n-grams back out of a table.
#pragma once

#include <vector>

#include "table/table.hpp"

namespace hashgram {

// N-grams of one order.
struct NgramList {
  unsigned order = 0;
  Array<WordId> words;  // `order` for each n-gram, oldest first
  Array<Values> values;
  Array<Node> nodes;

  [[nodiscard]] std::size_t size() const { return values.size(); }
  std::span<const WordId> operator[](std::size_t i) const { return {&words[i * order], order}; }
};

// A run of nodes in one segment: few enough to list in a millisecond or two.
struct Slice {
  std::uint32_t segment;
  Node begin;
  Node end;
};

std::vector<Slice> slices_of_segment(const Table& table, std::uint32_t segment);

// The slices that cover one order.
std::vector<Slice> slices_of(const Table& table, unsigned order);

// The same, in groups of about so many nodes.
std::vector<std::vector<Slice>> slice_groups(const Table& table, unsigned order, std::size_t nodes);

// The nodes of a slice that hold an n-gram.
void list_nodes(const Table& table, Slice slice, Array<Node>& nodes);

// Replaces each node of a segment with its suffix's, and writes its oldest word. Throws FormatError
// if a key names no n-gram.
void step_to_suffixes(const Table& table, std::uint32_t index, std::span<Node> nodes, WordId* words,
                      std::size_t stride);

// Fills in the words and values of `list.nodes`, which are n-grams of one segment.
void spell_nodes(const Table& table, std::uint32_t segment, NgramList& list);

// Throws FormatError if a key names no n-gram.
void list_ngrams(const Table& table, Slice slice, NgramList& list);

}  // namespace hashgram
