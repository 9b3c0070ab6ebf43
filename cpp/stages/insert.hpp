// The steps that counting and importing share: they fill a shard's trie from its rows, and pass its
// suffixes up to its parent. So children must run before their parents.
#pragma once

#include "platform/parallel.hpp"
#include "stages/job.hpp"
#include "stages/shard_trie.hpp"

namespace hashgram {

// Makes an empty trie with room for about `rows` rows. The root's trie starts with all the words,
// so that a unigram's id is its word id.
ShardTrie start_trie(const BuildJob& job, std::uint32_t index, std::uint64_t rows);

// Frees the hash tables of a trie, which only inserting needs, and saves it for the later stages.
void finish_trie(const BuildJob& job, std::uint32_t index, ShardTrie& trie);

// Inserts the rows of a partition, and then discards it. Calls inserted(rows, row, order, id) for
// the whole n-gram of each row.
template <class Payload, class Inserted>
void insert_rows(const BuildJob& job, Partition<RowsOf<Payload>> partition, ShardTrie& trie,
                 const Inserted& inserted) {
  for_each_chunk(*job.store, partition, [&](const RowsOf<Payload>& rows, Sender) {
    trie.insert(rows, [&](unsigned order, std::size_t row, std::uint32_t id, bool last) {
      if (last) inserted(rows, row, order, id);
    });
    poll_interrupt();
  });
  job.store->discard(partition);
}

// Does the same for the suffixes that the shard's children sent, and also records their ids for
// BuildJob::send_to_children().
template <class Payload, class Inserted>
void insert_child_rows(const BuildJob& job, Partition<RowsOf<Payload>> partition, ShardTrie& trie,
                       const Inserted& inserted) {
  constexpr std::size_t kRowsAtOnce = 1 << 16;  // a child may send a row for every word
  Array<std::uint32_t> links;
  Array<Token> cells;
  for (const Chunk& chunk : job.store->chunks(partition)) {
    const std::size_t width = chunk.label.tag + RowsOf<Payload>::kExtra;
    links.resize(chunk.size / sizeof(Token) / width);
    for (std::size_t first = 0; first < links.size(); first += kRowsAtOnce) {
      cells.resize(std::min(kRowsAtOnce, links.size() - first) * width);
      job.store->read_bytes(chunk, first * width * sizeof(Token),
                            std::as_writable_bytes(std::span(cells)));
      const RowsOf<Payload> rows(cells, chunk.label.tag);
      trie.insert(rows, [&](unsigned order, std::size_t row, std::uint32_t id, bool last) {
        if (last) inserted(rows, row, order, links[first + row] = id);
      });
      poll_interrupt();
    }
    job.store->write(channels::kChildLinks[partition.index], links,
                     {{chunk.label.sequence.sender}});
  }
  job.store->discard(partition);
}

// Sends the parent the suffixes of the shard's lowest order. `payloads` has one entry for each, by
// id, unless the channel's rows have no payload.
template <class Payload>
void send_suffixes(const BuildJob& job, std::uint32_t index, const ShardTrie& trie,
                   Channel<RowsOf<Payload>> channel, const Array<Payload>& payloads = {}) {
  const unsigned order = job.plan[index].first_order - 1;
  if (order == 0) return;
  const std::size_t width = order + RowsOf<Payload>::kExtra;
  Array<Token> cells(trie.size(order) * width);
  for (std::uint32_t id = 0; id < trie.size(order); ++id) {
    trie.spell(order, id, &cells[id * width]);
    if constexpr (RowsOf<Payload>::kExtra > 0)
      std::memcpy(&cells[id * width + order], &payloads[id], sizeof(Payload));
  }
  write_rows(*job.store, channel[job.plan[index].parent], {0, index}, {cells, order});
}

}  // namespace hashgram
