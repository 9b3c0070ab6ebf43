#include "compact/image.hpp"

namespace hashgram::compact {

Layout::Layout(const Header& header, WordId words, std::span<const LevelHeader> levels)
    : size(unigrams_at(header) + header.unigram_bytes) {
  const auto reserve = [this](std::size_t bytes) {
    return std::exchange(size, size + round_up(bytes, kCacheLine));
  };
  first_bigrams = reserve((words + std::size_t{1}) * sizeof(std::uint64_t));
  for (const LevelHeader& level : levels) {
    this->levels.push_back({reserve(level.probabilities * sizeof(Weight)),
                            reserve(level.backoffs * sizeof(Weight)),
                            reserve((level.blocks() + 2) * sizeof(std::uint64_t)),
                            reserve(level.block_bytes + kMaxBlockBytes)});
  }
}

}  // namespace hashgram::compact
