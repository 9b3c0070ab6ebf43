// The count stage, which turns a shard's rows into distinct n-grams with counts. Children run
// before their parents.
#pragma once

#include "stages/job.hpp"

namespace hashgram {

void count_shard(const BuildJob& job, std::uint32_t index);

// The counts that smoothing works on, for one order of one shard.
struct CountedOrder {
  Array<std::uint64_t> count;    // by n-gram id
  Array<std::uint32_t> context;  // by n-gram id; an index into `contexts`
  Array<ContextStatistics> contexts;
};

// Reads what count_shard() wrote, one order at a time, from the shard's lowest.
class CountReader {
 public:
  CountReader(Store& store, std::uint32_t index);
  void read(CountedOrder& counted);

 private:
  ChunkReader<std::uint8_t> small_;
  ChunkReader<std::uint64_t> large_;
  ChunkReader<std::uint32_t> context_ids_;
  ChunkReader<std::uint64_t> cut_;
};

}  // namespace hashgram
