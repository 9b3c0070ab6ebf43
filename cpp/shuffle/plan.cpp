#include "shuffle/plan.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace hashgram {

ShardPlan::ShardPlan(unsigned order, WordId words, std::uint64_t rows, std::uint64_t shard_rows,
                     const Rows& sample) {
  const auto top = static_cast<std::uint16_t>(order);
  shards_.push_back({0, 0, 0, 1, top});
  std::vector<std::vector<std::uint32_t>> members(1);  // the sampled rows that reach each shard
  members[0].resize(sample.size());
  std::iota(members[0].begin(), members[0].end(), 0);
  const double scale =
      static_cast<double>(rows) / static_cast<double>(std::max<std::size_t>(sample.size(), 1));

  for (std::uint32_t index = 0; index < shards_.size(); ++index) {
    const std::vector<std::uint32_t> reached = std::move(members[index]);
    const auto size =
        index == 0 ? rows : static_cast<std::uint64_t>(scale * static_cast<double>(reached.size()));
    const std::uint16_t depth = shards_[index].first_order;
    if (depth == order || (index > 0 && size <= 2 * shard_rows)) continue;

    const auto children = static_cast<std::uint32_t>(
        std::bit_ceil(std::clamp<std::uint64_t>((size + shard_rows - 1) / shard_rows, 1, words)));
    const auto first = static_cast<std::uint32_t>(shards_.size());
    shards_[index] = {shards_[index].parent, first, children - 1, depth, depth};
    shards_.resize(first + children, {index, 0, 0, static_cast<std::uint16_t>(depth + 1), top});
    members.resize(shards_.size());
    for (const std::uint32_t row : reached) {
      const Token* oldest = &sample.tokens(row)[order - depth];
      if (extends(oldest[0], oldest[-1]))
        members[first + (oldest[-1] & (children - 1))].push_back(row);
    }
  }
}

void ShardPlan::find_shards(const Token* last, std::size_t stride,
                            std::span<std::uint32_t> shards) const {
  Array<std::uint32_t> descending(shards.size());
  std::iota(descending.begin(), descending.end(), 0);
  std::ranges::fill(shards, 0);
  std::size_t count = shards_[0].first_child == 0 ? 0 : shards.size();
  for (const Token* oldest = last; count > 0; --oldest) {
    const std::span moving(descending.data(), std::exchange(count, 0));
    for (const std::uint32_t i : moving) {
      const Token* token = oldest + i * stride;
      const Shard& shard = shards_[shards[i]];
      const std::uint32_t stays = static_cast<std::uint32_t>(extends(token[0], token[-1])) - 1;
      const std::uint32_t child = shard.first_child + (token[-1] & shard.child_mask);
      shards[i] = (shards[i] & stays) | (child & ~stays);
      descending[count] = i;
      count += static_cast<std::size_t>((shards_[child].first_child & ~stays) != 0);
    }
  }
}

std::vector<Range> ShardPlan::depths() const {
  std::vector<Range> ranges;
  for (std::size_t index = 0; index < size(); ++index) {
    if (shards_[index].first_order > ranges.size()) ranges.push_back({index, index});
    ++ranges.back().end;
  }
  return ranges;
}

}  // namespace hashgram
