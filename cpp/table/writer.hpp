#pragma once

#include "train/job.hpp"
#include "table/image.hpp"

namespace hashgram {

// Where everything will lie in the image. It follows from the counting reports alone, so that
// pieces can be written in any order, by anyone.
struct Blueprint {
  // `header` must describe the vocabulary and the rule.
  Blueprint(const Job& job, const ImageHeader& header, std::span<const Report> reports);

  ImageHeader header;
  std::vector<std::uint64_t> ngram_counts;
  // A piece's lowest order has the piece's own index, and each next one is the first child.
  std::vector<Segment> segments;
};

}  // namespace hashgram
