#include "table/image.hpp"

#include <algorithm>

namespace hashgram {

ImageOffsets::ImageOffsets(const ImageHeader& header) : size(round_up(sizeof header, kCacheLine)) {
  ngram_counts = append_lines(size, header.order * sizeof(std::uint64_t));
  segments = append_lines(size, header.segments * sizeof(Segment));
  unigrams = append_lines(size, header.words * sizeof(Values));
  word_slots = append_lines(size, header.word_slots * sizeof(WordSlot));
  word_offsets = append_lines(size, (header.spellings + std::size_t{1}) * sizeof(std::uint64_t));
  // The padding lets a short word be copied as 16 bytes.
  word_text = append_lines(size, header.text_bytes + 16);
  buckets = append_lines(size, header.buckets * sizeof(Bucket));
}

ImageHeader header_for(const TableSpec& spec) {
  return {.order = spec.order,
          .words = spec.words,
          .spellings = spec.spellings,
          .closes_sentences = static_cast<std::uint32_t>(spec.closes_sentences),
          .rule = spec.rule,
          .word_slots = 2 * std::uint64_t{spec.spellings},
          .text_bytes = spec.text_bytes,
          .segments = 0,
          .buckets = 0};
}

void write_front(const ImageHeader& header, std::span<const std::uint64_t> ngram_counts,
                 std::span<const Segment> segments, std::span<const Values> unigrams,
                 const WordList& spellings, std::span<std::byte> front) {
  const ImageOffsets offsets(header);
  const auto put = [&](std::size_t offset, auto items) {
    std::ranges::copy(std::as_bytes(items), &front[offset]);
  };
  put(0, std::span(&header, 1));
  put(offsets.ngram_counts, ngram_counts);
  put(offsets.segments, segments);
  put(offsets.unigrams, unigrams);
  put(offsets.word_offsets, spellings.offsets());
  put(offsets.word_text, spellings.text());
  spellings.index_into(
      {reinterpret_cast<WordSlot*>(&front[offsets.word_slots]), header.word_slots});
}

}  // namespace hashgram
