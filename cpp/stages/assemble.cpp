#include "stages/assemble.hpp"

#include <numeric>

#include "platform/parallel.hpp"
#include "stages/backoffs.hpp"

namespace hashgram {
namespace {

struct Columns {
  Array<float> log10;
  Array<float> backoff;
};

// Reads the shard's probabilities, and gives each n-gram the backoff that it keeps unless another
// is sent.
std::vector<Columns> read_values(const BuildJob& job, const Smoothing* smoothing,
                                 std::uint32_t index, const ShardTrie& trie) {
  std::vector<Columns> levels(trie.orders() + 1);
  ChunkReader log10(*job.store, channels::kLog10[index]);
  ChunkReader given_backoffs(*job.store, channels::kGivenBackoffs[index]);
  Array<std::uint8_t> ends;  // whether each n-gram ends a sentence
  Array<std::uint8_t> shorter;
  for (unsigned order = 1; order <= trie.orders(); ++order) {
    const Array<NgramKey>& keys = trie.keys(order);
    const bool owned = order >= job.plan[index].first_order;
    if (owned) log10.read(levels[order].log10);
    if (owned && smoothing == nullptr) given_backoffs.read(levels[order].backoff);
    if (smoothing == nullptr || (order == job.options.order && order > 1)) continue;

    std::swap(ends, shorter);
    ends.resize(keys.size());
    for (std::size_t id = 0; id < keys.size(); ++id) {
      ends[id] = order == 1 ? static_cast<std::uint8_t>(keys[id].word == job.numbering.end)
                            : shorter[keys[id].suffix];
    }
    if (!owned) continue;
    const auto [usual, after_end] = unsent_backoffs(job, *smoothing, order);
    levels[order].backoff.resize(keys.size());
    for (std::size_t id = 0; id < keys.size(); ++id)
      levels[order].backoff[id] = ends[id] != 0 ? after_end : usual;
  }
  return levels;
}

// Applies the backoffs that other shards sent. An imported n-gram has its backoff already, and only
// learns here that it is a context.
void receive_backoffs(const BuildJob& job, std::uint32_t index, ShardTrie& trie,
                      std::vector<Columns>& levels) {
  const bool imports = job.options.product == Product::kImport;
  Array<Token> missing;
  for_each_chunk(*job.store, channels::kBackoffs[index], [&](const RowsOf<float>& rows, Sender) {
    trie.find(rows, [&](unsigned order, std::size_t row, std::uint32_t id, bool last) {
      if (!last) return;
      if (id == kAbsent) {
        missing.append(rows.tokens(row).begin(), rows.tokens(row).end());
      } else if (float& backoff = levels[order].backoff[id]; !imports || is_no_context(backoff)) {
        backoff = rows.payload(row);
      }
    });
  });
  if (!missing.empty())
    write_rows(*job.store, channels::kMissingContexts[0], {0, index},
               {missing, job.options.order - 1});
  for (unsigned order = 1; order <= trie.orders(); ++order) trie.level(order).drop_index();
}

// Sets the unigrams aside for finish_table(), and returns their addresses.
Array<Address> save_unigrams(const BuildJob& job, const Columns& columns) {
  Array<Values> unigrams(job.numbering.words);
  for (std::size_t id = 0; id < unigrams.size(); ++id)
    unigrams[id] = {columns.log10[id], columns.backoff[id]};
  job.store->write(channels::kUnigrams[0], unigrams);
  Array<Address> addresses(job.numbering.ids, kNoAddress);
  std::iota(addresses.begin(), addresses.begin() + job.numbering.words, 0);
  return addresses;
}

}  // namespace

TablePlan plan_table(const BuildJob& job) {
  std::vector<TableShard> shards;
  for (const Shard& shard : job.plan.shards()) {
    shards.push_back({shard.parent,
                      shard.first_child,
                      static_cast<unsigned>(std::popcount(shard.child_mask)),
                      shard.first_order,
                      {}});
  }
  for (const ShardReport& report : job.store->read_all(channels::kReports[0]))
    shards[report.shard].ngrams.push_back(report.ngrams);
  return {job.table, shards};
}

void assemble_shard(const BuildJob& job, std::span<const SegmentPlan> segments,
                    const Smoothing* smoothing, std::uint32_t index, Sink& sink) {
  Store& store = *job.store;
  const Shard& shard = job.plan[index];
  ShardTrie trie(store, index, shard.last_order);
  std::vector<Columns> levels = read_values(job, smoothing, index, trie);
  receive_backoffs(job, index, trie, levels);
  const auto kept = job.kept(index);

  // Each round replaces the addresses of the order below with those of its own order.
  Array<Address> addresses = index == 0 ? save_unigrams(job, levels[1])
                                        : store.read_all(channels::kSuffixAddresses[index]);
  std::vector<Receipt> receipts;
  for (unsigned order = shard.first_order; index > 0 && order <= shard.last_order; ++order) {
    poll_interrupt();
    const std::span<const NgramKey> keys = trie.keys(order);
    const std::span<const std::uint8_t> survives = kept[order];
    Array<Address> suffixes(keys.size());
    Array<WordId> words(keys.size());
    for (std::size_t id = 0; id < keys.size(); ++id) {
      suffixes[id] =
          survives.empty() || survives[id] != 0 ? addresses[keys[id].suffix] : kNoAddress;
      words[id] = keys[id].word;
    }
    addresses.resize(keys.size());
    segments[order - shard.first_order].write(
        {suffixes, words, levels[order].log10, levels[order].backoff}, addresses, sink, receipts);
  }
  store.write(channels::kReceipts[0], receipts, from_task(index));
  job.send_to_children(index, channels::kSuffixAddresses, addresses);

  using namespace channels;
  for (const std::uint32_t spent : {kKeys.id, kLog10.id, kGivenBackoffs.id, kBackoffs.id, kKept.id,
                                    kSuffixAddresses.id, kChildLinks.id})
    store.discard({spent, index});
}

void hand_over_edges(const BuildJob& job, Sink& sink) {
  sink.flush_whole_pages([&](std::uint64_t offset, std::span<const std::byte> bytes) {
    Array<std::byte> edge(sizeof offset);
    std::memcpy(edge.data(), &offset, sizeof offset);
    edge.append(bytes.begin(), bytes.end());
    job.store->write(channels::kEdges[0], edge);
  });
}

std::vector<std::uint64_t> finish_table(const BuildJob& job, const TablePlan& table,
                                        const WordList& spellings, Sink& sink) {
  Array<std::byte> edge;
  for (ChunkReader reader(*job.store, channels::kEdges[0]); !reader.done();) {
    reader.read(edge);
    const auto offset = load_unaligned<std::uint64_t>(edge.data());
    sink.write(offset, std::span(edge).subspan(sizeof offset));
    sink.flush();
    poll_interrupt();
  }
  return table.finish(job.store->read_all(channels::kReceipts[0]),
                      job.store->read_all(channels::kUnigrams[0]), spellings, sink);
}

}  // namespace hashgram
