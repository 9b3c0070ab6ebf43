#include "table/placement.hpp"

#include <algorithm>
#include <stdexcept>

#include "platform/cpu.hpp"
#include "platform/pipeline.hpp"

namespace hashgram {
namespace {

// An n-gram that finds its bucket full tries another, and its key counts the attempts. A huge
// vocabulary leaves few bits for that count, and then the buckets must be emptier. `load` is the
// share of lanes that are filled. At each of these loads, a Poisson estimate of the chance that an
// n-gram finds a bucket of five lanes full at every attempt is below 1e-8. If that does happen, the
// segment is placed again with another seed.
struct Crowding {
  unsigned attempts;
  double load;
};
constexpr std::array<Crowding, 4> kCrowdings{
    {{kMaxAttempts, 0.82}, {15, 0.66}, {7, 0.4}, {3, 0.1}}};
// Keys and nodes both have 32 bits, and the last bucket is given up so that no node equals kNoNode.
constexpr std::uint64_t kKeys = std::uint64_t{1} << 32;
constexpr std::uint64_t kMaxBuckets = (kKeys >> kLaneBits) - 1;

// Gives each n-gram its key and node, and each bucket its filter. Returns false if some n-gram runs
// out of attempts.
bool try_to_place(const Segment& segment, unsigned lanes, std::span<const Node> suffixes,
                  std::span<const WordId> words, Array<std::uint32_t>& keys, std::span<Node> nodes,
                  Array<std::uint32_t>& filters) {
  filters.assign(segment.buckets, 0);
  Array<std::uint8_t> fill_counts(segment.buckets, 0);
  Array<std::uint32_t> waiting_list(suffixes.size() + 1);
  std::size_t left = 0;
  dispatch([&](auto) {
    const Hashing hashing = segment;
    const Node* __restrict suffix = suffixes.data();
    std::uint32_t* __restrict key = keys.data();
    Node* __restrict node = nodes.data();
    std::uint8_t* __restrict filled = fill_counts.data();
    std::uint32_t* __restrict waiting = waiting_list.data();
    const std::size_t size = suffixes.size();
    for (std::size_t i = 0; i < size; ++i) {
      key[i] = hashing.key(suffix[i], words[i]);
      node[i] = hashing.bucket(hashing.row(suffix[i]), hashing.hash(key[i])) << kLaneBits |
                (suffix[i] == kNoNode ? kNoNode : 0);
    }
    // A full bucket gives the lane just past its last, which marks the n-gram for another attempt.
    const auto take_lane = [&](std::size_t i) {
      const unsigned lane = filled[node[i] >> kLaneBits];
      filled[node[i] >> kLaneBits] =
          static_cast<std::uint8_t>(lane + static_cast<unsigned>(lane < lanes));
      node[i] |= lane;
    };
    for (std::size_t i = 0; i < size; ++i) {
      if (node[i] != kNoNode) take_lane(i);
    }
    std::size_t count = 0;
    for (std::uint32_t i = 0; i < size; ++i) {
      waiting[count] = i;
      count += static_cast<std::size_t>(lane_of(node[i]) == lanes) &
               static_cast<std::size_t>(node[i] != kNoNode);
    }

    const auto attempts = std::min<std::uint64_t>(kMaxAttempts, kKeys / segment.attempt_step);
    for (std::uint32_t attempt = 1; attempt < attempts && count > 0; ++attempt) {
      const std::span again(waiting, std::exchange(count, 0));
      for (const std::uint32_t i : again) {
        filters[node[i] >> kLaneBits] |= Hashing::filter_bit(hashing.hash(key[i]));
        key[i] += segment.attempt_step;
        node[i] = hashing.bucket(hashing.row(suffix[i]), hashing.hash(key[i])) << kLaneBits;
      }
      for (const std::uint32_t i : again) take_lane(i);
      for (const std::uint32_t i : again) {
        waiting[count] = i;
        count += static_cast<std::size_t>(lane_of(node[i]) == lanes);
      }
    }
    left = count;
  });
  return left == 0;
}

}  // namespace

void size_segment(Segment& segment, std::uint64_t ngrams, unsigned lanes,
                  std::uint64_t suffix_nodes, WordId words) {
  // A key holds the word's high bits plus 1, since the key 0 marks an empty lane.
  const std::uint64_t word_keys = ((words - 1) >> segment.word_shift) + 2;
  const auto rows = [&](unsigned tag_bits) { return ((suffix_nodes - 1) >> tag_bits) + 1; };
  // Bigrams are few but are looked up for nearly every token, so they get emptier buckets, normally
  // 62% full, which need fewer second attempts. The highest order is large and seldom reached, so
  // it is filled to 89% to save space.
  const double emphasis = segment.order == 2 ? 0.75 : lanes == kTopLanes ? 1.085 : 1;
  std::uint64_t best = kMaxBuckets + 1;
  for (const auto [attempts, load] : kCrowdings) {
    auto buckets =
        static_cast<std::uint64_t>(static_cast<double>(ngrams) / (lanes * load * emphasis)) + 1;
    // There must be a bucket for each row. Every bit that moves from the row into the key halves
    // the rows, for as long as the key has room.
    unsigned tag_bits = 0;
    while (rows(tag_bits) > buckets && (word_keys * attempts << (tag_bits + 1)) <= kKeys)
      ++tag_bits;
    buckets = std::max(buckets, rows(tag_bits));
    if (buckets >= best) continue;
    best = buckets;
    segment.buckets = static_cast<std::uint32_t>(buckets);
    segment.tag_bits = tag_bits;
    segment.attempt_step = static_cast<std::uint32_t>(word_keys << tag_bits);
  }
  if (best > kMaxBuckets) throw std::length_error("too many n-grams share one context");
}

void place_ngrams(Segment& segment, unsigned lanes, const NgramColumns& ngrams,
                  std::span<Bucket> buckets, std::span<Node> nodes) {
  Array<std::uint32_t> keys(nodes.size());
  Array<std::uint32_t> filters;
  for (segment.seed = 0;
       !try_to_place(segment, lanes, ngrams.suffixes, ngrams.words, keys, nodes, filters);) {
    if (++segment.seed == kSeeds) throw std::logic_error("no seed places a segment's n-grams");
  }
  for (std::size_t index = 0; index < buckets.size(); ++index)
    buckets[index] = {{}, filters[index]};
  const auto bucket_of = [&](std::size_t i) {
    return &buckets[nodes[i] == kNoNode ? 0 : nodes[i] >> kLaneBits];
  };
  pipeline(nodes.size(), bucket_of, [&](std::size_t i) {
    if (nodes[i] == kNoNode) return;
    Bucket& bucket = buckets[nodes[i] >> kLaneBits];
    const unsigned lane = lane_of(nodes[i]);
    bucket.set_values(lane, lanes, {ngrams.log10[i], lanes == kLanes ? ngrams.backoff[i] : 0});
    bucket.cells[lane] = keys[i];
  });
}

}  // namespace hashgram
