// Uses a table of counts as a corpus. It gives the same rows as the text that it was counted from,
// with repeats combined into weights.
#pragma once

#include "table/listing.hpp"
#include "train/job.hpp"

namespace hashgram {

class StoredCorpus {
 public:
  // Writes the table's words to the store as those of reader `reader`. The table must outlive this
  // object.
  StoredCorpus(const Job& job, const Table& counts, std::uint32_t reader);

  [[nodiscard]] std::uint64_t tokens() const { return tokens_; }
  [[nodiscard]] std::uint64_t distinct_rows() const { return counts_->ngram_counts()[order_ - 1]; }
  [[nodiscard]] std::size_t tasks() const { return tasks_.size(); }
  [[nodiscard]] std::span<const Slice> slices(std::size_t task) const { return tasks_[task]; }

  // Call these after number_words(), and renumber() first.
  void renumber(const Job& job);
  void sample(std::size_t rows, Array<Token>& cells) const;
  void shuffle(const Job& job, std::size_t task, std::span<const Slice> slices,
               ShuffleBuffer& buffer) const;

 private:
  const Table* counts_;
  std::uint32_t reader_;
  unsigned order_;
  std::uint64_t tokens_ = 0;
  std::vector<std::vector<Slice>> tasks_;
  Array<WordId> ids_;
};

}  // namespace hashgram
