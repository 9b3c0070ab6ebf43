#include "compact/trie.hpp"

namespace hashgram::compact {
namespace {

std::span<const std::byte> unigram_image(std::span<const std::byte> image) {
  require_sound(image.size() >= sizeof(Header));
  const auto header = load_unaligned<Header>(image.data());
  require_sound(header.order >= 1 && header.order <= kMaxOrder);
  const std::size_t start = Offsets::unigrams_at(header);
  require_sound(start <= image.size() && header.unigram_bytes <= image.size() - start);
  return image.subspan(start, header.unigram_bytes);
}

void check_level(const LevelHeader& level, std::size_t image_bytes) {
  require_sound(level.block_bytes <= image_bytes &&
                level.ngrams <= level.block_bytes / kTopHeadBytes * kBlock);
  require_sound(level.probabilities > 0 && level.backoffs > 0 && level.usual_children <= 1);
  for (const Code& code : {level.label_code, level.probability_code, level.backoff_code})
    require_sound(std::ranges::max(code.widths) <= kMaxCodeWidth);
}

}  // namespace

Trie::Trie(std::span<const std::byte> image) : unigrams_(unigram_image(image)) {
  const auto header = load_unaligned<Header>(image.data());
  const std::span levels(reinterpret_cast<const LevelHeader*>(image.data() + sizeof header),
                         header.order - 1);
  require_sound(unigrams_.order() == 1 && unigrams_.spec().rule.kind != Rule::Kind::kCounts);
  for (const LevelHeader& level : levels) check_level(level, image.size());
  const Offsets offsets(header, unigrams_.spec().words, levels);
  require_sound(offsets.size == image.size());
  first_bigrams_ = reinterpret_cast<const std::uint64_t*>(image.data() + offsets.first_bigrams);
  bigrams_ = levels.empty() ? 0 : levels[0].ngrams;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    levels_.emplace_back(levels[i], image.data(), offsets.levels[i],
                         i + 1 < levels.size() ? &levels[i + 1] : nullptr);
  }
}

}  // namespace hashgram::compact
