#include "index/index.hpp"

#include <stdexcept>

#include "platform/error.hpp"
#include "platform/parallel.hpp"

namespace hashgram::index {
namespace {

struct WordsHeader {
  std::uint64_t words, text_bytes;
};

struct WordsOffsets {
  explicit WordsOffsets(const WordsHeader& header)
      : slots(append_lines(size, 2 * header.words * sizeof(WordSlot))),
        starts(append_lines(size, (header.words + 1) * sizeof(std::uint64_t))),
        text(append_lines(size, header.text_bytes + Words::kPadding)) {}

  std::size_t size = kCacheLine;
  std::size_t slots, starts, text;
};

Vocabulary vocabulary_in(std::span<const std::byte> image) {
  const auto header =
      image.size() < kCacheLine ? WordsHeader{} : load_unaligned<WordsHeader>(image.data());
  const WordsOffsets offsets(header);
  if (header.words <= kBoundary || header.words > kMaxWords || header.text_bytes > image.size() ||
      offsets.size != image.size() ||
      reinterpret_cast<std::uintptr_t>(image.data()) % alignof(WordSlot) != 0)
    throw FormatError("the vocabulary is damaged");
  return {{reinterpret_cast<const WordSlot*>(&image[offsets.slots]), 2 * header.words},
          {reinterpret_cast<const std::uint64_t*>(&image[offsets.starts]), header.words + 1},
          {reinterpret_cast<const char*>(&image[offsets.text]), header.text_bytes},
          static_cast<WordId>(header.words),
          true};
}

}  // namespace

Pages vocabulary_image(const WordList& spellings) {
  const WordsHeader header{spellings.size(), spellings.text().size()};
  const WordsOffsets offsets(header);
  Pages pages(offsets.size);
  std::byte* image = pages.bytes().data();
  std::memcpy(image, &header, sizeof header);
  std::ranges::copy(std::as_bytes(spellings.offsets()), image + offsets.starts);
  std::ranges::copy(std::as_bytes(spellings.text()), image + offsets.text);
  spellings.index_into({reinterpret_cast<WordSlot*>(image + offsets.slots), 2 * header.words});
  return pages;
}

CorpusIndex::CorpusIndex(std::span<const std::byte> vocabulary,
                         std::span<const std::span<const std::byte>> shards)
    : vocabulary_(vocabulary_in(vocabulary)), shards_(shards.begin(), shards.end()) {
  if (shards_.empty() || vocabulary_.boundaries().end != kBoundary)
    throw FormatError("the index is damaged");
  for (const Shard& shard : shards_) {
    first_documents_.push_back(first_documents_.back() + shard.header().documents);
    tokens_ += shard.header().symbols - shard.header().documents - 1;
  }
}

std::uint64_t CorpusIndex::short_documents(std::uint64_t length) const {
  std::uint64_t count = 0;
  for (const Shard& shard : shards_) {
    const auto ends = shard.boundaries();
    for (std::size_t i = 0; i + 1 < ends.size(); ++i) {
      if (i % (1 << 16) == 0) poll_interrupt();
      if ((ends[i + 1] - ends[i] - 1) / sizeof(WordId) >= length) continue;
      std::uint64_t tokens = 0;
      shard.for_each_token(ends[i] + 1, ends[i + 1], [&](std::uint32_t, WordId) { ++tokens; });
      count += tokens < length ? 1 : 0;
    }
  }
  return count;
}

Array<WordId> CorpusIndex::document(std::uint64_t number) const {
  if (number >= documents()) throw std::out_of_range("the index has no such document");
  const auto first = std::ranges::upper_bound(first_documents_, number) - 1;
  const Shard& shard = shards_[first - first_documents_.begin()];
  const auto ends = shard.boundaries().subspan(number - *first);
  Array<WordId> ids;
  shard.for_each_token(ends[0] + 1, ends[1], [&](std::uint32_t, WordId id) { ids.push_back(id); });
  return ids;
}

}  // namespace hashgram::index
