// Uses counts as a corpus. Complete counts give the same rows as the text that they were counted
// from, with repeats combined into weights. Any others are sent as listed_counts.hpp describes.
#pragma once

#include "stages/job.hpp"
#include "train/count_source.hpp"

namespace hashgram {

class StoredCorpus {
 public:
  // Writes the source's word lists to the store, as those of the readers from `first_reader` on.
  // The source must outlive this object.
  StoredCorpus(const BuildJob& job, const CountSource& counts, std::uint32_t first_reader);

  [[nodiscard]] bool is_listed() const { return !counts_->is_complete(); }
  [[nodiscard]] std::uint64_t tokens() const { return tokens_; }
  // The number of rows of text that would take as much memory to count.
  [[nodiscard]] std::uint64_t distinct_rows() const;
  [[nodiscard]] std::size_t tasks() const { return tasks_.size(); }
  [[nodiscard]] std::span<const Slice> slices(std::size_t task) const { return tasks_[task]; }

  // Call these after number_words().
  void sample(const BuildJob& job, std::size_t rows, Array<Token>& cells) const;
  void shuffle(const BuildJob& job, std::size_t task, std::span<const Slice> slices,
               ShuffleBuffer& buffer) const;

 private:
  enum class Role : std::uint8_t { kWholeRows, kListedNgrams, kListedContexts };

  void send(const BuildJob& job, Role role, std::size_t task, std::span<const Slice> slices,
            ShuffleBuffer& buffer) const;
  // The number of n-grams that are sent to the shards, roughly.
  [[nodiscard]] std::uint64_t sent_ngrams() const;

  const CountSource* counts_;
  std::uint32_t first_reader_;
  unsigned order_;
  std::uint64_t tokens_ = 0;
  SliceGroups tasks_;
};

}  // namespace hashgram
