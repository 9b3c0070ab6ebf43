#include "subword/byte_pairs.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "platform/parallel.hpp"
#include "vocab/word_index.hpp"

namespace hashgram {
namespace {

constexpr std::uint32_t kNever = UINT32_MAX;
constexpr BytePairs::Rule kNoRule{kNoWord, kNoWord, kNever, kNoWord};

constexpr std::uint64_t hash_of(std::uint64_t left, WordId right) {
  return (left << 21 ^ right) * kGoldenRatio >> 32;
}
constexpr std::uint64_t bit_of(std::uint64_t hash) { return std::uint64_t{1} << (hash >> 26); }

// A piece's neighbours, and what it would make with the next one.
struct Link {
  std::uint32_t previous;
  std::uint32_t next;
  WordId merged;
};

// A pair's rank lies above its place, so the least of these numbers is the pair to merge.
constexpr std::uint64_t ranked(std::uint32_t at, std::uint64_t rank) { return rank << 32 | at; }

// Finds the best pair by looking at them all.
struct FewPairs {
  static constexpr std::size_t kMost = 64;

  explicit FewPairs(std::size_t count) : size(count) {}
  void set(std::uint32_t at, std::uint32_t rank) { pairs[at] = ranked(at, rank); }
  [[nodiscard]] std::uint64_t best() const {
    std::uint64_t least = UINT64_MAX;
    for (std::size_t at = 0; at < size; ++at) least = std::min(least, pairs[at]);
    return least;
  }

  std::size_t size;
  std::array<std::uint64_t, kMost> pairs;
  std::array<Link, kMost + 1> links;
};

// Keeps the pairs in a tournament, so that a long chunk does not take quadratic time.
struct ManyPairs {
  explicit ManyPairs(std::size_t count)
      : size(count), tree(2 * size, UINT64_MAX), links(size + 1) {}
  void set(std::uint32_t at, std::uint32_t rank) {
    tree[size + at] = ranked(at, rank);
    for (std::size_t node = (size + at) / 2; node > 0; node /= 2)
      tree[node] = std::min(tree[2 * node], tree[2 * node + 1]);
    if (++changes % 4096 == 0) poll_interrupt();
  }
  [[nodiscard]] std::uint64_t best() const { return tree[1]; }

  std::size_t size;
  Array<std::uint64_t> tree;
  Array<Link> links;
  std::size_t changes = 0;
};

}  // namespace

BytePairs::BytePairs(std::span<const Rule> rules)
    : rules_(std::bit_ceil(2 * rules.size() + 64)), filter_(rules_.size() / 8, 0) {
  std::ranges::fill(rules_, kNoRule);
  for (const Rule& rule : rules) {
    rules_[slot_of(rule.left, rule.right)] = rule;
    const std::uint64_t hash = hash_of(rule.left, rule.right);
    filter_[hash & (filter_.size() - 1)] |= bit_of(hash);
  }
}

inline const BytePairs::Rule& BytePairs::rule_for(WordId left, WordId right) const {
  const std::uint64_t hash = hash_of(left, right);
  return (filter_[hash & (filter_.size() - 1)] & bit_of(hash)) == 0 ? kNoRule
                                                                    : rules_[slot_of(left, right)];
}

inline std::size_t BytePairs::slot_of(WordId left, WordId right) const {
  for (std::size_t at = hash_of(left, right);; ++at) {
    const Rule& rule = rules_[at &= rules_.size() - 1];
    if ((rule.left == left && rule.right == right) || rule.rank == kNever) return at;
  }
}

void BytePairs::merge(Array<WordId>& pieces, std::size_t first) const {
  const std::span<WordId> part(pieces.begin() + first, pieces.end());
  if (part.size() < 2) return;
  pieces.resize(first +
                (part.size() <= FewPairs::kMost ? merge<FewPairs>(part) : merge<ManyPairs>(part)));
}

// Returns the number of pieces that are left.
template <class Pairs>
std::size_t BytePairs::merge(std::span<WordId> pieces) const {
  const auto size = static_cast<std::uint32_t>(pieces.size());
  Pairs pairs(size);
  Link* links = pairs.links.data();
  const auto look_up = [&](std::uint32_t at) {
    const std::uint32_t next = links[at].next;
    const Rule& rule = next < size ? rule_for(pieces[at], pieces[next]) : kNoRule;
    links[at].merged = rule.merged;
    pairs.set(at, rule.rank);
  };
  for (std::uint32_t at = 0; at < size; ++at) {
    links[at].next = at + 1;
    links[at + 1].previous = at;
    look_up(at);
  }
  for (std::uint64_t best = pairs.best(); best >> 32 != kNever; best = pairs.best()) {
    const auto at = static_cast<std::uint32_t>(best);
    const std::uint32_t gone = links[at].next;
    pieces[at] = links[at].merged;
    pairs.set(gone, kNever);
    links[at].next = links[gone].next;
    links[links[at].next].previous = at;
    look_up(at);
    if (at > 0) look_up(links[at].previous);
  }
  std::size_t count = 0;
  for (std::uint32_t at = 0; at < size; at = links[at].next) pieces[count++] = pieces[at];
  return count;
}

}  // namespace hashgram
