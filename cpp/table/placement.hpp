// Chooses the size of a segment, and places its n-grams in buckets.
#pragma once

#include <span>

#include "table/segment.hpp"
#include "table/writer.hpp"

namespace hashgram {

// Sets a segment's buckets, tag_bits and attempt_step. Its order and word_shift must be set
// already. It will hold `ngrams` n-grams, whose suffixes have nodes below `suffix_nodes` and whose
// words are below `words`.
void size_segment(Segment& segment, std::uint64_t ngrams, unsigned lanes,
                  std::uint64_t suffix_nodes, WordId words);

// Fills the buckets and sets the segment's seed. Gives each n-gram's node, or kNoNode if it is left
// out. Earlier n-grams are likelier to be found at the first attempt.
void place_ngrams(Segment& segment, unsigned lanes, const NgramColumns& ngrams,
                  std::span<Bucket> buckets, std::span<Node> nodes);

}  // namespace hashgram
