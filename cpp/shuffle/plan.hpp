// Divides a model's n-grams into shards that can be counted and estimated separately.
//
// The shards form a tree. The root holds the unigrams, and its children divide all other n-grams by
// the last word of the context. A child that would be too large keeps only its lowest order, and
// its own children divide the rest by the word before. So n-grams with the same context are always
// in the same shard, and an n-gram's suffix is in that shard or in its parent.
#pragma once

#include <span>
#include <vector>

#include "shuffle/rows.hpp"

namespace hashgram {

struct Shard {
  std::uint32_t parent;
  std::uint32_t first_child;
  std::uint32_t child_mask;  // a word's low bits choose the child
  std::uint16_t first_order;
  std::uint16_t last_order;  // the model's order, or first_order if there are children
};

struct Range {
  std::size_t begin;
  std::size_t end;
};

class ShardPlan {
 public:
  ShardPlan() = default;
  explicit ShardPlan(Array<Shard> shards) : shards_(std::move(shards)) {}
  // Plans shards of about `shard_rows` rows each, for `rows` rows in all. The sample shows which
  // shards would be too large. If it is empty, only the root is divided.
  ShardPlan(unsigned order, WordId words, std::uint64_t rows, std::uint64_t shard_rows,
            const Rows& sample);

  [[nodiscard]] const Array<Shard>& shards() const { return shards_; }
  [[nodiscard]] std::size_t size() const { return shards_.size(); }
  const Shard& operator[](std::size_t index) const { return shards_[index]; }
  // Returns the range of shards at each depth of the tree, starting with the root.
  [[nodiscard]] std::vector<Range> depths() const;

  // Calls visit(shard) for each shard from the root down to the one that holds a row's n-gram.
  // Returns that last shard.
  template <class Visit>
  [[nodiscard]] std::uint32_t walk(std::span<const Token> row, const Visit& visit) const {
    std::uint32_t index = 0;
    visit(index);
    for (std::size_t i = row.size() - 1; i > 0 && extends(row[i], row[i - 1]); --i) {
      const Shard& shard = shards_[index];
      if (shard.first_child == 0) break;
      visit(index = shard.first_child + (row[i - 1] & shard.child_mask));
    }
    return index;
  }
  [[nodiscard]] std::uint32_t shard_of(std::span<const Token> row) const {
    return walk(row, [](std::uint32_t) {});
  }
  // Gives the shard of an n-gram from that of its suffix, and its oldest word.
  [[nodiscard]] std::uint32_t shard_of_extension(std::uint32_t suffix, WordId word) const {
    const Shard& shard = shards_[suffix];
    return shard.first_child == 0 ? suffix : shard.first_child + (word & shard.child_mask);
  }
  // Does the work of shard_of() for many rows, whose last tokens lie `stride` apart. It never
  // branches on a token. Each row must reach back as far as the model's order, or to a token that
  // stops its n-gram.
  void find_shards(const Token* last, std::size_t stride, std::span<std::uint32_t> shards) const;

 private:
  Array<Shard> shards_;
};

}  // namespace hashgram
