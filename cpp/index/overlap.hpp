// Finds the runs of tokens that texts share with the corpus.
#pragma once

#include <atomic>
#include <mutex>

#include "index/index.hpp"
#include "vocab/encoder.hpp"

namespace hashgram::index {

// A run that the corpus has, and that neither of its neighbouring tokens extends.
struct SharedRun {
  std::int64_t text, start, length, count;
};

struct Overlaps {
  Array<std::int64_t> shared;   // for each text, its tokens that lie in one of the runs
  Array<std::int64_t> longest;  // for each text, whether or not that run is long enough to list
  Array<SharedRun> runs;        // in order
};

// Threads may share it. The index must outlive it.
class OverlapFinder {
 public:
  explicit OverlapFinder(const CorpusIndex& index) : index_(&index) {}

  Overlaps find(const EncodedView& texts, std::size_t min_length, unsigned threads);

 private:
  std::span<const std::uint64_t> trigrams_for(std::size_t tokens);

  const CorpusIndex* index_;
  std::atomic<std::uint64_t> tokens_asked_{0};
  std::once_flag once_;
  // A bit for the hash of each trigram of a small corpus. Most of a text shares no trigram with
  // one, and is never searched for. It is made once enough text has come to repay it.
  PagedArray<std::uint64_t> trigrams_;
};

}  // namespace hashgram::index
