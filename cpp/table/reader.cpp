#include "table/reader.hpp"

#include <cstdint>

#include "platform/cpu.hpp"
#include "platform/pipeline.hpp"

namespace hashgram {
namespace {

ImageHeader checked_header(std::span<const std::byte> image) {
  require_sound(image.size() >= sizeof(ImageHeader));
  require_sound(reinterpret_cast<std::uintptr_t>(image.data()) % kCacheLine == 0);
  const auto header = load_unaligned<ImageHeader>(image.data());
  require_sound(header.order >= 1 && header.order <= kMaxOrder &&
                header.rule.kind <= Rule::Kind::kCounts);
  require_sound(header.words >= 1 && header.words <= kMaxWords &&
                header.spellings - header.words <= 2);
  require_sound(header.word_slots > header.spellings &&
                header.word_slots <= 2 * std::uint64_t{header.spellings} &&
                header.segments - 1 < kMaxSegments);
  for (const std::uint64_t size : {header.text_bytes, header.segments, header.buckets}) {
    require_sound(size <= image.size());  // so that the layout cannot overflow
  }
  require_sound(ImageOffsets(header).size == image.size());
  return header;
}

template <class T>
std::span<const T> part(std::span<const std::byte> image, std::size_t offset, std::size_t count) {
  return {reinterpret_cast<const T*>(image.data() + offset), count};
}

}  // namespace

TableReader::TableReader(std::span<const std::byte> image)
    : header_(checked_header(image)),
      offsets_(header_),
      ngram_counts_(part<std::uint64_t>(image, offsets_.ngram_counts, header_.order)),
      segments_(part<Segment>(image, offsets_.segments, header_.segments)),
      unigrams_(part<Values>(image, offsets_.unigrams, header_.words)),
      buckets_(part<Bucket>(image, offsets_.buckets, header_.buckets)),
      vocabulary_(part<WordSlot>(image, offsets_.word_slots, header_.word_slots),
                  part<std::uint64_t>(image, offsets_.word_offsets, header_.spellings + 1),
                  part<char>(image, offsets_.word_text, header_.text_bytes), header_.words,
                  header_.closes_sentences != 0) {
  check_segments();
}

void TableReader::check_segments() const {
  require_sound(segments_[0].order == 1 && ngram_counts_[0] == header_.words);
  for (const std::uint64_t count : ngram_counts_.subspan(1)) {
    require_sound(count <= buckets_.size() * kTopLanes);
  }
  std::uint64_t buckets = 0;
  for (std::uint32_t index = 0; index < segments_.size(); ++index) {
    const Segment& segment = segments_[index];
    require_sound(segment.order <= order() && segment.child_bits < 27);
    if (index > 0) {
      require_sound(segment.parent < index && segment.tag_bits < 32 && segment.seed < kSeeds &&
                    segment.attempt_step > 0);
      const Segment& parent = segments_[segment.parent];
      require_sound(segment.order == parent.order + 1 && segment.word_shift == parent.child_bits);
      require_sound(index - parent.first_child < 1U << parent.child_bits);
      require_sound(segment.first_bucket <= buckets_.size() &&
                    segment.buckets < kNoNode >> kLaneBits &&
                    segment.buckets <= buckets_.size() - segment.first_bucket);
      require_sound((node_limit(parent, header_.words) - 1) >> segment.tag_bits < segment.buckets);
      buckets += segment.buckets;
    }
    if (segment.order == order()) continue;
    const std::uint64_t end = std::uint64_t{segment.first_child} + (1U << segment.child_bits);
    require_sound(segment.first_child > index && end <= segments_.size());
    for (std::uint64_t child = segment.first_child; child < end; ++child) {
      require_sound(segments_[child].parent == index);
    }
  }
  require_sound(buckets == buckets_.size());
}

std::optional<Place> TableReader::find(std::span<const WordId> ngram) const {
  if (ngram.empty() || ngram.size() > order()) return std::nullopt;
  Place place{0, ngram.back()};
  dispatch([&]<class Simd>(Simd) {
    for (unsigned n = 2; n <= ngram.size() && place.node != kNoNode; ++n) {
      place = extend<Simd>(place, ngram[ngram.size() - n]);
    }
  });
  if (place.node == kNoNode) return std::nullopt;
  return place;
}

void TableReader::find_all(const WordId* ngrams, unsigned length, std::size_t stride,
                           std::span<Place> places) const {
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i] = {0, length == 0 || length > order() ? kNoNode : ngrams[i * stride + length - 1]};
  }
  dispatch([&]<class Simd>(Simd) {
    for (unsigned n = 2; n <= std::min(length, order()); ++n) {
      const auto word = [&](std::size_t i) { return ngrams[i * stride + length - n]; };
      const auto locate = [&](std::size_t i) {
        const Place suffix = places[i].node == kNoNode ? Place{} : places[i];
        return &buckets_[bucket_index(first_place(suffix, word(i)))];
      };
      pipeline(places.size(), locate, [&](std::size_t i) {
        if (places[i].node != kNoNode) places[i] = extend<Simd>(places[i], word(i));
      });
    }
  });
}

}  // namespace hashgram
