// The first key of one suffix in every kSampling, as a tree whose nodes are cache lines.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "platform/memory.hpp"

namespace hashgram::index {

inline constexpr std::uint32_t kSampling = 64;

// The lowest level has all the samples, and each other has the first key of every node below it.
class SampleTree {
 public:
  static constexpr std::size_t kFanOut = kCacheLine / sizeof(std::uint64_t);

  explicit SampleTree(std::size_t samples = 0) {
    do {
      samples = round_up(samples, kFanOut) / kFanOut;
      starts_[levels_ + 1] = starts_[levels_] + samples * kFanOut;
      ++levels_;
    } while (samples > 1);
  }
  // The number of keys in all levels.
  [[nodiscard]] std::size_t size() const { return starts_[levels_]; }

  // Fills in all the keys that follow the samples themselves.
  void complete(std::uint64_t* keys, std::size_t samples) const {
    std::fill(keys + samples, keys + size(), ~std::uint64_t{0});
    for (std::size_t below = 0, level = 1; level < levels_; ++level) {
      for (std::size_t at = starts_[level]; below < starts_[level]; below += kFanOut)
        keys[at++] = keys[below];
    }
  }

  // Tells how many samples are below each of the `wanted` keys.
  void rank(const std::uint64_t* keys, std::span<const std::uint64_t> wanted,
            std::uint32_t* ranks) const {
    std::fill_n(ranks, wanted.size(), 0);
    for (std::size_t level = levels_; level-- > 0;) {
      const std::uint64_t* own = keys + starts_[level];
      const std::uint32_t nodes = (starts_[level + 1] - starts_[level]) / kFanOut;
      for (std::size_t i = 0; i < wanted.size(); ++i)
        ranks[i] = (std::clamp(ranks[i], 1U, nodes) - 1) * kFanOut;
      for (std::size_t i = 0; i < wanted.size() && nodes > kCachedNodes; ++i)
        prefetch(own + ranks[i]);
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        std::uint32_t below = 0;
        for (const std::uint64_t key : std::span(own + ranks[i], kFanOut))
          below += key < wanted[i] ? 1 : 0;
        ranks[i] += below;
      }
    }
  }

 private:
  static constexpr std::uint32_t kCachedNodes = 1 << 12;

  std::array<std::uint32_t, 12> starts_{};
  std::size_t levels_ = 0;
};

}  // namespace hashgram::index
