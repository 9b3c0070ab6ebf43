// Sizing a segment and entering its n-grams.
#pragma once

#include <span>

#include "table/segment.hpp"
#include "table/writer.hpp"

namespace hashgram {

// Sets buckets, tag_bits and attempt_step for `ngrams` n-grams whose suffix nodes lie below
// `suffix_nodes` and whose words lie below `words`. word_shift must be set.
void size_segment(Segment& segment, std::uint64_t ngrams, unsigned lanes,
                  std::uint64_t suffix_nodes, WordId words);

// Fills the buckets, and gives each n-gram's node, or kNoNode. Earlier n-grams are likelier to be
// found at the first attempt. Sets the segment's seed.
void place_ngrams(Segment& segment, unsigned lanes, const NgramColumns& ngrams,
                  std::span<Bucket> buckets, std::span<Node> nodes);

}  // namespace hashgram
