#include "index/shard.hpp"

#include "platform/error.hpp"

namespace hashgram::index {

ShardOffsets::ShardOffsets(const ShardHeader& header) : size(kCacheLine) {
  boundaries = append_lines(size, (header.documents + std::size_t{1}) * sizeof(std::uint32_t));
  line_ends = append_lines(size, header.line_ends * sizeof(std::uint32_t));
  samples = append_lines(size, SampleTree(header.samples()).size() * sizeof(std::uint64_t));
  text = append_lines(size, header.text_bytes + kKeyBytes);
  suffixes =
      append_lines(size, (header.samples() * kSampling * header.position_bits()) / 8 + kKeyBytes);
}

Shard::Shard(std::span<const std::byte> image) {
  if (image.size() >= sizeof header_) header_ = load_unaligned<ShardHeader>(image.data());
  const ShardOffsets offsets(header_);
  if (offsets.size != image.size() || header_.documents == 0 ||
      header_.symbols <= header_.documents || header_.symbols > header_.text_bytes ||
      header_.symbols > kMostShardSymbols ||
      reinterpret_cast<std::uintptr_t>(image.data()) % alignof(std::uint64_t) != 0)
    throw FormatError("the index is damaged");
  position_bits_ = header_.position_bits();
  boundaries_ = {reinterpret_cast<const std::uint32_t*>(&image[offsets.boundaries]),
                 header_.documents + std::size_t{1}};
  line_ends_ = {reinterpret_cast<const std::uint32_t*>(&image[offsets.line_ends]),
                header_.line_ends};
  tree_ = SampleTree(header_.samples());
  samples_ = reinterpret_cast<const std::uint64_t*>(&image[offsets.samples]);
  text_ = &image[offsets.text];
  suffixes_ = &image[offsets.suffixes];
}

std::uint32_t Shard::document_at(std::uint32_t position) const {
  const auto inner = boundaries_.subspan(1, header_.documents - 1);
  return std::ranges::upper_bound(inner, position) - inner.begin();
}

}  // namespace hashgram::index
