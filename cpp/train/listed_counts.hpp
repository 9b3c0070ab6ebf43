// The count stage's work on n-grams that are listed with their counts, as those of a count file
// are.
//
// Each comes to its own shard, and as a context to the shard of the n-grams that follow it. Its
// count is then compared with the counts of the n-grams that extend it by one word, on either side.
// If theirs add up to more, the counts are refused. If they add up to less, rare n-grams were cut,
// and each missing occurrence is taken for an n-gram that was seen once and then pruned.
#pragma once

#include "stages/job.hpp"
#include "stages/shard_trie.hpp"

namespace hashgram {

class ListedCounts {
 public:
  // Adds the shard's listed n-grams to its trie.
  ListedCounts(const BuildJob& job, std::uint32_t index, ShardTrie& trie);
  // Makes the comparisons, and reports them for check_listed_counts(). Call it once the trie is
  // complete, and before the functions below. Those take an order that the shard holds.
  void compare(const ShardTrie& trie);

  // For each n-gram, the occurrences that no longer n-gram accounts for. Empty if none is listed.
  [[nodiscard]] std::span<const std::uint64_t> unextended(unsigned order) const {
    return counts_[order];
  }
  // The occurrences of n-grams of this order that were cut, but whose contexts were not.
  [[nodiscard]] std::uint64_t cut(unsigned order) const { return cut_[order]; }
  // Writes how many of those follow each context, for CountReader.
  void write_cut(std::span<const Array<std::uint32_t>> context_ids) const;

 private:
  using Columns = std::vector<Array<std::uint64_t>>;  // by order, and then by id

  void compare_contexts(const ShardTrie& trie);
  void compare_suffixes(const ShardTrie& trie);
  void note_fault(CountAudit::Fault fault, const ShardTrie& trie, unsigned order, std::uint32_t id,
                  std::uint64_t count, std::uint64_t needed);

  const BuildJob* job_;
  std::uint32_t index_;
  Columns counts_;
  Columns extended_;           // the total of the n-grams that have each as their suffix
  Columns cut_after_context_;  // for each n-gram, what was cut after its context; empty if nothing
  std::vector<std::uint64_t> cut_;
  CountAudit audit_;
};

// Call this after the count stage. Throws FormatError if the listed counts do not fit together.
// Returns whether rare n-grams were cut from them.
bool check_listed_counts(const BuildJob& job, const WordList& spellings);

}  // namespace hashgram
