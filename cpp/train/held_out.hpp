// The look-up stage, which finds the counts for held-out tokens. With those, tuning can try a
// method's parameters without building a model.
#pragma once

#include <string_view>

#include "stages/job.hpp"
#include "text/nfc.hpp"

namespace hashgram {

// A text that CorpusReaders have written to a store of its own, so that it may be of any size.
struct HeldOutText {
  Store* store;
  std::span<const std::uint32_t> readers;
  std::uint64_t tokens;
};

// Chooses about `limit` tokens of a text, at most, for the look-up stage. Returns their weights.
Array<double> request_held_out(const BuildJob& job, const WordList& spellings,
                               const HeldOutText& text, const Normalizer& normalizer,
                               std::size_t limit);
// Does the same for the rows that the count stage sampled from the corpus itself.
Array<double> request_sample(const BuildJob& job);

// Shards may be looked up in any order, once all have been counted.
void look_up_shard(const BuildJob& job, std::uint32_t index);

class HeldOut {
 public:
  // Gathers the results of the look-up stage for `rows` tokens. Pass `left_out` if they were
  // sampled from the corpus, and each token is then subtracted from its own counts.
  HeldOut(const BuildJob& job, std::size_t rows, bool left_out);

  [[nodiscard]] std::size_t size() const { return reach_.size(); }
  [[nodiscard]] const Array<std::uint64_t>& counts(unsigned order) const {
    return counts_.at(order - 1);
  }
  [[nodiscard]] const Array<ContextStatistics>& contexts(unsigned order) const {
    return contexts_.at(order - 1);
  }

  // Gives the total count of each token's context.
  [[nodiscard]] Array<double> totals(unsigned order) const;

  // Returns each token's probability. With `unseen`, it returns the probability that a word never
  // seen would have in the token's place.
  [[nodiscard]] Array<double> probabilities(const Smoothing& smoothing,
                                            const Statistics& statistics, bool unseen) const;

 private:
  Array<std::uint8_t> reach_;  // the order of each token's whole n-gram
  std::vector<Array<std::uint64_t>> counts_;
  std::vector<Array<ContextStatistics>> contexts_;
};

}  // namespace hashgram
