#include "table/writer.hpp"

#include <bit>

#include "table/placement.hpp"

namespace hashgram {

Blueprint::Blueprint(const Job& job, const ImageHeader& header, std::span<const Report> reports)
    : header(header), ngram_counts(job.options.order), segments(job.plan.size()) {
  std::uint64_t buckets = 0;
  std::uint32_t previous = 0;
  for (const Report& report : reports) {
    const Piece& piece = job.plan[report.piece];
    const bool lowest = report.order == piece.first_order;
    const auto index = static_cast<std::uint32_t>(lowest ? report.piece : segments.size());
    if (!lowest) {
      segments[previous].first_child = index;
      segments.emplace_back();
    }
    Segment& segment = segments[index];
    segment.order = static_cast<std::uint16_t>(report.order);
    segment.parent = lowest ? piece.parent : previous;
    segment.first_child = piece.first_child;
    segment.child_bits = static_cast<std::uint16_t>(std::popcount(piece.child_mask));
    ngram_counts[report.order - 1] += report.ngrams;
    previous = index;
    if (index == 0) continue;

    const Segment& parent = segments[segment.parent];
    segment.word_shift = parent.child_bits;
    size_segment(segment, report.ngrams, header.lanes(report.order),
                 node_limit(parent, header.words), header.words);
    segment.first_bucket = std::exchange(buckets, buckets + segment.buckets);
  }
  this->header.segments = segments.size();
  this->header.buckets = buckets;
}

}  // namespace hashgram
