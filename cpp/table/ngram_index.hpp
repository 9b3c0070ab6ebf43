#pragma once

#include <vector>

#include "table/table.hpp"

namespace hashgram {

// The numbers of n-grams that a table stores together. All n-grams with the same context are in one
// run. All with the same suffix are in neighbouring runs, which have the same `parent`.
struct NgramRun {
  std::uint32_t begin;
  std::uint32_t end;
  std::uint32_t region;  // only table/ interprets this
  std::uint32_t parent;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

// The n-grams of one order above the first. Each is a word in front of an n-gram one order down.
struct LinkedNgrams {
  LinkedNgrams() = default;
  explicit LinkedNgrams(std::size_t size) : word(size), suffix(size) {}
  [[nodiscard]] std::size_t size() const { return word.size(); }

  PagedArray<WordId> word;
  PagedArray<std::uint32_t> suffix;  // its number
};

// Numbers the n-grams of each order from 0, with no gaps, so that data about them can be kept in
// plain arrays. The numbers follow the order of listing, and a unigram's number is its word id.
// Its calls throw FormatError if the table is damaged.
class NgramIndex {
 public:
  // The table must outlive the index. Throws std::length_error if an order has 2^32 n-grams or
  // more.
  NgramIndex(const Table& table, unsigned threads);

  [[nodiscard]] std::size_t size(unsigned order) const { return runs(order).back().end; }
  [[nodiscard]] std::span<const NgramRun> runs(unsigned order) const { return runs_[order]; }

  [[nodiscard]] Array<Values> values(const NgramRun& run) const;
  // Writes the oldest word of each n-gram of a run, and the number of its suffix.
  void link(const NgramRun& run, WordId* words, std::uint32_t* suffixes) const;
  // Gives the numbers of n-grams that must be in the table.
  void number_all(std::span<const Place> places, std::uint32_t* numbers) const;

 private:
  [[nodiscard]] std::uint32_t number_at(Place place) const;

  const TableReader* table_;
  std::vector<Array<NgramRun>> runs_;  // by order
  Array<NgramRun> regions_;
  PagedArray<std::uint32_t> earlier_;  // for each bucket, the n-grams before it in its region
};

}  // namespace hashgram
