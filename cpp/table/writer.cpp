#include "table/writer.hpp"

#include <stdexcept>

#include "platform/checksum.hpp"
#include "table/placement.hpp"
#include "table/reader.hpp"

namespace hashgram {

static_assert(kNoAddress == kNoNode, "an address is a node");

// Each order of each shard is one segment. The segment of a shard's lowest order has the shard's
// own index, and each further order is the only child of the one before.
struct TablePlan::Parts {
  ImageHeader header;
  std::vector<std::uint64_t> ngram_counts;
  std::vector<Segment> segments;
  std::size_t shards;
};

TablePlan::TablePlan(const TableSpec& spec, std::span<const TableShard> shards) {
  ImageHeader header = header_for(spec);
  std::vector<std::uint64_t> ngram_counts(spec.order);
  std::vector<Segment> segments(shards.size());
  for (std::uint32_t first = 0; first < shards.size(); ++first) {
    const TableShard& shard = shards[first];
    std::uint32_t index = first;
    std::uint32_t parent = shard.parent;
    for (unsigned order = shard.first_order; const std::uint64_t ngrams : shard.ngrams) {
      if (order > shard.first_order) {
        parent = index;
        index = segments[parent].first_child = static_cast<std::uint32_t>(segments.size());
        segments.emplace_back();
      }
      Segment& segment = segments[index];
      segment.order = static_cast<std::uint16_t>(order++);
      segment.parent = parent;
      segment.first_child = shard.first_child;
      segment.child_bits = static_cast<std::uint16_t>(shard.child_bits);
      ngram_counts[segment.order - 1] += ngrams;
      if (index == 0) continue;  // the unigrams have no buckets

      segment.word_shift = segments[parent].child_bits;
      size_segment(segment, ngrams, header.lanes(segment.order),
                   node_limit(segments[parent], header.words), header.words);
      segment.first_bucket = header.buckets;
      header.buckets += segment.buckets;
    }
  }
  header.segments = segments.size();
  parts_ = std::make_shared<Parts>(
      Parts{header, std::move(ngram_counts), std::move(segments), shards.size()});
}

std::size_t TablePlan::image_size() const { return ImageOffsets(parts_->header).size; }

Array<SegmentPlan> TablePlan::segments_of(std::uint32_t shard) const {
  const auto& [header, ngram_counts, segments, shards] = *parts_;
  const std::uint64_t buckets = ImageOffsets(header).buckets;
  Array<SegmentPlan> plans;
  for (std::uint32_t index = shard; index > 0;) {
    const Segment& segment = segments[index];
    plans.push_back({index, header.lanes(segment.order),
                     buckets + segment.first_bucket * sizeof(Bucket),
                     std::bit_cast<decltype(SegmentPlan::segment)>(segment)});
    index = segment.first_child < shards ? 0 : segment.first_child;
  }
  return plans;
}

void SegmentPlan::write(const NgramColumns& ngrams, std::span<Address> addresses, Sink& sink,
                        std::vector<Receipt>& receipts) const {
  auto placed = std::bit_cast<Segment>(segment);
  Array<Bucket> buckets(placed.buckets);
  place_ngrams(placed, lanes, ngrams, buckets, addresses);
  const auto bytes = std::as_bytes(std::span(buckets));
  std::uint64_t block = offset / kChecksumBlock;
  for (const std::uint64_t checksum : block_checksums(offset, bytes))
    receipts.push_back({index, placed.seed, block++, checksum});
  sink.write(offset, bytes);
}

std::vector<std::uint64_t> TablePlan::finish(std::span<const Receipt> receipts,
                                             std::span<const Values> unigrams,
                                             const WordList& spellings, Sink& sink) const {
  std::vector<Segment> segments = parts_->segments;
  for (const Receipt& receipt : receipts) segments[receipt.segment].seed = receipt.seed;
  const Pages front(ImageOffsets(parts_->header).buckets);
  write_front(parts_->header, parts_->ngram_counts, segments, unigrams, spellings, front.bytes());
  sink.write(0, front.bytes());
  sink.flush();

  std::vector<std::uint64_t> checksums = block_checksums(0, front.bytes());
  checksums.resize(round_up(image_size(), kChecksumBlock) / kChecksumBlock);
  for (const Receipt& receipt : receipts) checksums[receipt.block] += receipt.checksum;
  return checksums;
}

}  // namespace hashgram
