// Rows to a piece's distinct n-grams and their counts. Children go before their parent.
#pragma once

#include "train/job.hpp"
#include "train/shard_trie.hpp"
#include "platform/parallel.hpp"

namespace hashgram {

void count_piece(const Job& job, std::uint32_t index);

// One order of a piece, as count_piece() left it.
struct StoredCounts {
  Array<std::uint64_t> count;
  Array<std::uint32_t> context;
  Array<Followers> followers;

  void read(ColumnReader& reader);
};

// The parts of counting that importing shares.

// A child's rows for its parent have this sequence, plus the child's index.
inline constexpr std::uint64_t kFromChild = std::uint64_t{1} << 63;

// An empty trie with room for the piece's rows. In the root, a unigram's id is its word's.
Trie start_trie(const Job& job, std::uint32_t index);

// Enters the piece's rows, calling ended(rows, row, order, id) for each, and notes its children's
// links.
template <class Ended>
void enter_rows(const Job& job, std::uint32_t index, Trie& trie, const Ended& ended) {
  Array<std::uint32_t> links;
  for_each_rows(*job.store, {Topic::kRows, index}, [&](const Rows& rows, Label label) {
    links.resize(rows.size());
    trie.insert(rows, [&](unsigned order, std::size_t row, std::uint32_t id, bool last) {
      if (!last) return;
      links[row] = id;
      ended(rows, row, order, id);
    });
    if (label.sequence >= kFromChild) {
      job.store->post({Topic::kLinks, index}, {label.sequence - kFromChild}, links);
    }
    poll_interrupt();
  });
  job.store->discard({Topic::kRows, index});
  for (unsigned order = 1; order <= trie.orders(); ++order) trie.level(order).drop_index();
  trie.post(*job.store, {Topic::kTrie, index});
}

// Sends the parent the suffixes of the piece's lowest order, each with payload(id).
template <class MakePayload>
void send_suffixes(const Job& job, std::uint32_t index, const Trie& trie,
                   const MakePayload& payload) {
  const unsigned order = job.plan[index].first_order - 1;
  if (order == 0) return;
  const auto shape = RowShape::with<decltype(payload(0))>(order);
  Array<Token> cells(trie.size(order) * shape.width());
  for (std::uint32_t id = 0; id < trie.size(order); ++id) {
    Token* row = &cells[std::size_t{id} * shape.width()];
    trie.spell(order, id, row);
    const auto value = payload(id);
    std::memcpy(row + order, &value, sizeof value);
  }
  job.store->post({Topic::kRows, job.plan[index].parent}, {kFromChild + index, shape.packed()},
                  cells);
}

}  // namespace hashgram
