#include "compact/image.hpp"

namespace hashgram::compact {

Offsets::Offsets(const Header& header, WordId words, std::span<const LevelHeader> levels)
    : size(unigrams_at(header) + header.unigram_bytes) {
  first_bigrams = append_lines(size, (words + std::size_t{1}) * sizeof(std::uint64_t));
  for (const LevelHeader& level : levels) {
    this->levels.push_back({append_lines(size, level.probabilities * sizeof(Weight)),
                            append_lines(size, level.backoffs * sizeof(Weight)),
                            append_lines(size, (level.blocks() + 2) * sizeof(std::uint64_t)),
                            append_lines(size, level.block_bytes + kMaxBlockBytes)});
  }
}

}  // namespace hashgram::compact
