// What the counts say of held-out tokens: all that is needed to try a method's parameters on them.
#pragma once

#include "train/job.hpp"

namespace hashgram {

// Sends each row, of the model's order, to the pieces that hold its suffixes.
void ask_about(const Job& job, const Rows& rows);

// After counting, in any order.
void answer_piece(const Job& job, std::uint32_t index);

class HeldOut {
 public:
  // Gathers the answers about so many rows. With `left_out`, the rows are the corpus's own, and
  // each is taken out of its counts.
  HeldOut(const Job& job, std::size_t rows, bool left_out);

  [[nodiscard]] std::size_t size() const { return reach_.size(); }
  [[nodiscard]] const Array<std::uint64_t>& counts(unsigned order) const {
    return counts_.at(order - 1);
  }
  [[nodiscard]] const Array<Followers>& followers(unsigned order) const {
    return followers_.at(order - 1);
  }

  // Each token's probability; with `unseen`, that of a word never seen, in the token's place.
  [[nodiscard]] Array<double> probabilities(const Smoothing& smoothing,
                                            const Statistics& statistics, bool unseen) const;

 private:
  Array<std::uint8_t> reach_;  // the order of each token's whole n-gram
  std::vector<Array<std::uint64_t>> counts_;
  std::vector<Array<Followers>> followers_;
};

}  // namespace hashgram
