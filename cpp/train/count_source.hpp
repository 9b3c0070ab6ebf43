// Counts that a build takes in place of the text that they were made from.
#pragma once

#include <vector>

#include "table/listing.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

// The most tokens that counts may stand for. Up to this, a double holds every count exactly.
inline constexpr std::uint64_t kMaxTokens = std::uint64_t{1} << 53;

using SliceGroups = std::vector<std::vector<Slice>>;

class CountSource {
 public:
  // Every count is to be multiplied by `weight`. The caller must see to it that the sources of one
  // build then stand for at most kMaxTokens.
  explicit CountSource(std::uint64_t weight) : weight_(weight) {}
  virtual ~CountSource() = default;

  [[nodiscard]] std::uint64_t weight() const { return weight_; }
  // Whether these are known to be all the counts of some sentences with boundaries. The lower
  // orders then follow from the highest, and need no checking.
  [[nodiscard]] virtual bool is_complete() const = 0;
  // The number of n-grams of one order.
  [[nodiscard]] virtual std::uint64_t size(unsigned order) const = 0;

  [[nodiscard]] virtual std::uint32_t word_lists() const = 0;
  // Returns one list of words, and gives their counts. A word may be in several lists.
  virtual WordList words(std::uint32_t word_list, Array<std::uint64_t>& counts) const = 0;

  // Gives slices that together hold one order, in groups of about `capacity` n-grams. Only the
  // source interprets their fields.
  [[nodiscard]] virtual SliceGroups groups(unsigned order, std::size_t capacity) const = 0;
  // Gives slices that hold a fair sample of about one n-gram in `one_in`.
  [[nodiscard]] virtual std::vector<Slice> sample(unsigned order, std::uint64_t one_in) const = 0;
  // Replaces the contents of `ngrams`. Returns the word list whose ids they use. Threads may call
  // this at the same time.
  virtual std::uint32_t list(Slice slice, NgramList& ngrams) const = 0;

 private:
  std::uint64_t weight_;
};

// The rule of a table of counts from which rare n-grams were cut.
inline constexpr Rule kCutCountsRule{Rule::Kind::kCounts, 1};

// A table of counts as a source. The table must outlive it.
class TableCounts final : public CountSource {
 public:
  TableCounts(const Table& table, std::uint64_t weight);

  [[nodiscard]] bool is_complete() const override;
  [[nodiscard]] std::uint64_t size(unsigned order) const override;
  [[nodiscard]] std::uint32_t word_lists() const override { return 1; }
  WordList words(std::uint32_t word_list, Array<std::uint64_t>& counts) const override;
  [[nodiscard]] SliceGroups groups(unsigned order, std::size_t capacity) const override;
  [[nodiscard]] std::vector<Slice> sample(unsigned order, std::uint64_t one_in) const override;
  std::uint32_t list(Slice slice, NgramList& ngrams) const override;

 private:
  const Table* table_;
};

}  // namespace hashgram
