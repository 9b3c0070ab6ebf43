#include "stages/job.hpp"

#include <algorithm>

namespace hashgram {

ShuffleBuffer BuildJob::make_buffer() const {
  const std::uint64_t enough = workload.rows * (options.order + 2) * sizeof(Token) + (64 << 10);
  return {*store, plan.size(), std::min(buffer_bytes(), enough)};
}

std::uint64_t BuildJob::buffer_bytes() const {
  return std::min<std::uint64_t>(
      options.buffer_bytes, std::max<std::uint64_t>(32 << 20, std::uint64_t{plan.size()} << 14));
}

std::vector<Array<std::uint8_t>> BuildJob::kept(std::uint32_t index) const {
  std::vector<Array<std::uint8_t>> levels(plan[index].last_order + 1);
  if (!prunes()) return levels;
  ChunkReader reader(*store, channels::kKept[index]);
  for (unsigned order = plan[index].first_order; order < levels.size(); ++order)
    reader.read(levels[order]);
  return levels;
}

}  // namespace hashgram
