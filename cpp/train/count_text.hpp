// Reads count files, as SRILM and Google's n-gram sets have them. Each line has an n-gram and its
// count. The lines may come in any order, and the counts of an n-gram that is repeated add up.
#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "shuffle/store.hpp"
#include "train/count_source.hpp"

namespace hashgram {

// What the lines of one order add up to. Lines whose count is 0 are left out.
struct OrderSummary {
  std::uint64_t ngrams = 0;
  std::uint64_t total = 0;     // of their counts; it stops growing soon after kMaxTokens
  std::uint64_t starting = 0;  // the total of the n-grams that start with <s>
  std::uint64_t ending = 0;    // the total of those that end with </s>
};

class CountText final : public CountSource {
 public:
  using Summary = std::array<OrderSummary, kMaxOrder>;  // starting with the unigrams

  // The n-grams up to `order` are kept in `store`, which nothing else may use. A thread starts a
  // new word list when its last takes more than `word_list_bytes`.
  CountText(std::shared_ptr<Store> store, unsigned order, std::uint64_t weight,
            std::size_t word_list_bytes);
  ~CountText() override;

  // Reads one block of lines. Threads may call this at the same time. `block` is its position among
  // all blocks, and `first_line` is for the FormatError that a malformed line causes.
  void add(std::uint64_t block, std::span<const std::string_view> lines, std::uint64_t first_line);
  [[nodiscard]] const Summary& summary() const { return summary_; }
  // Call this after the last add(), and before the functions of CountSource.
  void finish();

  [[nodiscard]] bool is_complete() const override { return false; }
  [[nodiscard]] std::uint64_t size(unsigned order) const override {
    return summary_[order - 1].ngrams;
  }
  [[nodiscard]] std::uint32_t word_lists() const override { return word_lists_; }
  WordList words(std::uint32_t word_list, Array<std::uint64_t>& counts) const override;
  [[nodiscard]] SliceGroups groups(unsigned order, std::size_t capacity) const override;
  [[nodiscard]] std::vector<Slice> sample(unsigned order, std::uint64_t one_in) const override;
  std::uint32_t list(Slice slice, NgramList& ngrams) const override;

 private:
  class Reader;
  // The n-grams of one order in one block. A slice is a range of those of one such region.
  struct Region {
    unsigned order;
    std::uint32_t size;
    Chunk chunk;
  };

  std::unique_ptr<Reader> take_reader();

  std::shared_ptr<Store> store_;
  unsigned order_;
  std::size_t word_list_bytes_;
  std::vector<Region> regions_;
  std::mutex mutex_;  // for the members below
  std::vector<std::unique_ptr<Reader>> idle_;
  std::uint32_t word_lists_ = 0;
  Summary summary_{};
};

}  // namespace hashgram
