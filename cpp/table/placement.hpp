// Sizing a segment and entering its n-grams.
#pragma once

#include <span>

#include "table/segment.hpp"

namespace hashgram {

// Sets buckets, tag_bits and attempt_step for `ngrams` n-grams whose suffix nodes lie below
// `suffix_nodes` and whose words lie below `words`. word_shift must be set.
void size_segment(Segment& segment, std::uint64_t ngrams, unsigned lanes,
                  std::uint64_t suffix_nodes, WordId words);

struct NgramColumns {
  std::span<const Node> suffixes;  // kNoNode leaves the n-gram out
  std::span<const WordId> words;
  std::span<const float> log10;
  std::span<const float> backoff;  // only read for buckets of kLanes
};

// Fills the buckets, and gives each n-gram's node, or kNoNode. Earlier n-grams are likelier to be
// found at the first attempt. Sets the segment's seed.
void place_ngrams(Segment& segment, unsigned lanes, const NgramColumns& ngrams,
                  std::span<Bucket> buckets, std::span<Node> nodes);

}  // namespace hashgram
