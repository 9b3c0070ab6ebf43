#include "import/placeholders.hpp"

#include <cmath>

#include "platform/parallel.hpp"
#include "stages/runner.hpp"
#include "stages/shard_trie.hpp"

namespace hashgram {
namespace {

// Reads a column that a shard has for each of its own orders.
std::vector<Array<float>> read_column(const BuildJob& job, Channel<float> channel,
                                      std::uint32_t index) {
  std::vector<Array<float>> levels(job.plan[index].last_order + 1);
  ChunkReader reader(*job.store, channel[index]);
  for (unsigned order = job.plan[index].first_order; order < levels.size(); ++order)
    reader.read(levels[order]);
  return levels;
}

// Sends the context of each placeholder to the shard that holds it.
void ask_for_backoffs(const BuildJob& job, std::uint32_t index, ShuffleBuffer& buffer) {
  const auto log10 = read_column(job, channels::kLog10, index);
  const ShardTrie trie(*job.store, index, job.plan[index].last_order);
  const unsigned top = job.options.order;
  const RowWriter writer(buffer, channels::kPlaceholderContexts, top - 1, {});
  std::array<Token, kMaxOrder> row;
  const std::span context(row.data(), top - 1);
  PlaceholderId asking{index, 0};
  for (unsigned order = 2; order < log10.size(); ++order) {
    row.fill(kNoWord);
    for (std::uint32_t id = 0; id < log10[order].size(); ++id) {
      if (!std::isnan(log10[order][id])) continue;
      trie.spell(order, id, &row[top - order]);
      writer.add(job.plan.shard_of(context), context, asking);
      ++asking.number;
    }
  }
}

void answer_with_backoffs(const BuildJob& job, std::uint32_t index, ShuffleBuffer& buffer) {
  const auto asked = channels::kPlaceholderContexts[index];
  if (job.store->chunks(asked).empty()) return;
  const auto backoffs = read_column(job, channels::kGivenBackoffs, index);
  ShardTrie trie(*job.store, index, job.plan[index].last_order);
  const RowWriter writer(buffer, channels::kPlaceholderBackoffs, 0, {});
  for_each_chunk(*job.store, asked, [&](const RowsOf<PlaceholderId>& rows, Sender) {
    trie.find(rows, [&](unsigned order, std::size_t row, std::uint32_t id, bool last) {
      if (last && id != kAbsent)
        writer.add(rows.payload(row).shard, {}, {rows.payload(row).number, backoffs[order][id]});
    });
    poll_interrupt();
  });
  job.store->discard(asked);
}

// Parents run before their children, because one placeholder may back off to another.
void fill_shard(const BuildJob& job, std::uint32_t index) {
  Store& store = *job.store;
  auto log10 = read_column(job, channels::kLog10, index);
  const ShardTrie trie(store, index, job.plan[index].last_order);
  std::size_t ngrams = 0;
  for (const Array<float>& level : log10) ngrams += level.size();
  Array<float> backoffs(ngrams, 0);
  for_each_chunk(store, channels::kPlaceholderBackoffs[index], [&](const auto& rows, Sender) {
    for (std::size_t row = 0; row < rows.size(); ++row)
      backoffs[rows.payload(row).number] = rows.payload(row).backoff;
  });
  const unsigned first = job.plan[index].first_order;
  log10[first - 1] = store.read_all(channels::kSuffixLog10[index]);
  store.discard(channels::kPlaceholderBackoffs[index]);
  store.discard(channels::kSuffixLog10[index]);
  store.discard(channels::kLog10[index]);

  ChunkWriter writer(store, channels::kLog10[index]);
  const float* backoff = backoffs.data();
  for (unsigned order = first; order < log10.size(); ++order) {
    for (std::size_t id = 0; order > 1 && id < log10[order].size(); ++id) {
      if (std::isnan(log10[order][id]))
        log10[order][id] = log10[order - 1][trie.keys(order)[id].suffix] + *backoff++;
    }
    writer.write(log10[order]);
  }
  job.send_to_children(index, channels::kSuffixLog10, log10.back());
}

}  // namespace

void fill_placeholders(const BuildJob& job, unsigned threads) {
  for (const auto task : {ask_for_backoffs, answer_with_backoffs})
    run_stage(job, ShardOrder::kAny, threads, std::bind_front(task, std::cref(job)));
  run_stage(job, ShardOrder::kParentsFirst, threads,
            [&](std::uint32_t shard, ShuffleBuffer&) { fill_shard(job, shard); });
}

}  // namespace hashgram
