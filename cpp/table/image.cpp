#include "table/image.hpp"

#include <algorithm>

namespace hashgram {

ImageLayout::ImageLayout(const ImageHeader& header) : size(round_up(sizeof header, kCacheLine)) {
  ngram_counts = append_lines(size, header.order * sizeof(std::uint64_t));
  segments = append_lines(size, header.segments * sizeof(Segment));
  unigrams = append_lines(size, header.words * sizeof(Values));
  word_slots = append_lines(size, header.word_slots * sizeof(WordSlot));
  word_offsets = append_lines(size, (header.spellings + std::size_t{1}) * sizeof(std::uint64_t));
  word_text =
      append_lines(size, header.text_bytes + 16);  // so that a short word can be copied as 16 bytes
  buckets = append_lines(size, header.buckets * sizeof(Bucket));
}

void describe_vocabulary(ImageHeader& header, const WordList& spellings, WordId words) {
  header.words = words;
  header.spellings = spellings.size();
  header.word_slots = 2 * std::uint64_t{spellings.size()};
  header.text_bytes = spellings.text().size();
}

void write_front(const ImageHeader& header, std::span<const std::uint64_t> ngram_counts,
                 std::span<const Segment> segments, std::span<const Values> unigrams,
                 const WordList& spellings, std::span<std::byte> front) {
  const ImageLayout layout(header);
  const auto put = [&](std::size_t offset, auto items) {
    std::ranges::copy(std::as_bytes(items), &front[offset]);
  };
  put(0, std::span(&header, 1));
  put(layout.ngram_counts, ngram_counts);
  put(layout.segments, segments);
  put(layout.unigrams, unigrams);
  put(layout.word_offsets, spellings.offsets());
  put(layout.word_text, spellings.text());
  spellings.index_into({reinterpret_cast<WordSlot*>(&front[layout.word_slots]), header.word_slots});
}

}  // namespace hashgram
