// Writing a table, one shard at a time, from any thread or machine.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "platform/sink.hpp"
#include "table/table.hpp"

namespace hashgram {

// One shard of a table's n-grams. Shards form a tree, as shuffle/plan.hpp describes. The root comes
// first and holds the unigrams, and every other shard comes after its parent.
struct TableShard {
  std::uint32_t parent;
  std::uint32_t first_child;
  unsigned child_bits;  // this many low bits of a word choose among the children
  unsigned first_order;
  std::vector<std::uint64_t> ngrams;  // how many it holds of each order, from first_order up
};

// Where an n-gram was written. It is needed in order to write the n-grams that have it as their
// suffix. A unigram's address is its word id.
using Address = std::uint32_t;
inline constexpr Address kNoAddress = ~Address{0};

// The n-grams of one order in one shard. Those that come first are the quickest to find.
struct NgramColumns {
  std::span<const Address> suffixes;  // kNoAddress leaves the n-gram out
  std::span<const WordId> words;      // the oldest word of each
  std::span<const float> log10;
  std::span<const float> backoff;  // not read at the highest order, except in a table of counts
};

// What writing some n-grams has decided, which TablePlan::finish() must record, and what their
// bytes add to the checksum of one block.
struct Receipt {
  std::uint32_t segment;
  std::uint32_t seed;
  std::uint64_t block;
  std::uint64_t checksum;
};

// The place of one order of one shard. It is plain data, and all that a machine needs in order to
// write those n-grams without talking to any other. Only table/ interprets the fields.
struct SegmentPlan {
  std::uint32_t index;
  std::uint32_t lanes;
  std::uint64_t offset;
  std::array<std::uint64_t, 5> segment;

  // Appends to `receipts`. Gives the address of each n-gram, or kNoAddress if it was left out.
  void write(const NgramColumns& ngrams, std::span<Address> addresses, Sink& sink,
             std::vector<Receipt>& receipts) const;
};

// Fixes the position of everything in a table from the sizes of its shards alone.
class TablePlan {
 public:
  TablePlan(const TableSpec& spec, std::span<const TableShard> shards);

  [[nodiscard]] std::size_t image_size() const;

  // Gives a plan for each order of a shard, from its lowest. The root needs none.
  [[nodiscard]] Array<SegmentPlan> segments_of(std::uint32_t shard) const;
  // Writes the rest of the table, given the receipts of all the segments. Returns the checksum of
  // each of its blocks.
  std::vector<std::uint64_t> finish(std::span<const Receipt> receipts,
                                    std::span<const Values> unigrams, const WordList& spellings,
                                    Sink& sink) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace hashgram
