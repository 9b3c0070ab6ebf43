// Recovering the words of an n-gram from its place in the table. In a Slice, the region is a
// segment, and `begin` and `end` are nodes.
#pragma once

#include <vector>

#include "table/listing.hpp"
#include "table/reader.hpp"

namespace hashgram {

std::vector<Slice> slices_of_segment(const TableReader& table, std::uint32_t segment);

// Gives those nodes of a slice that hold an n-gram.
void list_nodes(const TableReader& table, Slice slice, Array<Node>& nodes);

// Replaces each node of segment `index` with the node of its suffix, and writes its oldest word to
// words[i * stride]. Throws FormatError if a key cannot belong to any n-gram.
void step_to_suffixes(const TableReader& table, std::uint32_t index, std::span<Node> nodes,
                      WordId* words, std::size_t stride);

// Fills `list` with the n-grams at the given nodes of one segment.
void spell_nodes(const TableReader& table, std::uint32_t segment, std::span<const Node> given,
                 NgramList& list);

}  // namespace hashgram
