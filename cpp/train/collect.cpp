#include "train/collect.hpp"

#include <cmath>
#include <numeric>

#include "train/estimate.hpp"
#include "train/insert.hpp"

namespace hashgram {
namespace {

// Returns the number of placeholders.
std::uint64_t write_values(const Job& job, std::uint32_t index, const ShardTrie& trie,
                           const std::vector<Array<Values>>& levels) {
  const unsigned top = job.options.order;
  ChunkWriter log10_writer(*job.store, channels::kLog10[index]);
  ChunkWriter backoff_writer(*job.store, channels::kGivenBackoffs[index]);
  std::uint64_t placeholders = 0;
  for (unsigned order = job.plan[index].first_order; order <= trie.orders(); ++order) {
    const std::span<const Values> values = levels[order];
    Array<float> log10(values.size());
    Array<float> backoff(values.size());
    for (std::uint32_t id = 0; id < values.size(); ++id) {
      log10[id] = values[id].log10;
      backoff[id] =
          values[id].log10_backoff == 0 || order == top ? kNoContext : values[id].log10_backoff;
      placeholders += static_cast<std::uint64_t>(std::isnan(log10[id]));
    }
    log10_writer.write(log10);
    backoff_writer.write(backoff);
  }
  return index == 0 ? 0 : placeholders;
}

// Adds this shard's share to ImportStatistics::balance.
void weigh_contexts(const Job& job, const Shard& shard, const ShardTrie& trie,
                    const std::vector<Array<Values>>& levels, ImportStatistics& statistics) {
  const auto context_ids = trie.context_ids();
  const auto context_hashes = trie.hashes(true);
  const auto hashes = trie.hashes(false);
  Array<std::uint64_t> distinct;
  for (unsigned order = shard.first_order; order <= shard.last_order; ++order) {
    distinct.assign(trie.size(order), 0);
    std::uint64_t with_backoff = 0;
    for (std::size_t id = 0; id < trie.size(order); ++id) {
      distinct[context_ids[order][id]] = context_hashes[order][id];
      with_backoff +=
          hashes[order][id] * static_cast<std::uint64_t>(levels[order][id].log10_backoff != 0);
    }
    statistics.balance[order - 1] += std::reduce(distinct.begin(), distinct.end());
    if (order < job.options.order) statistics.balance[order] -= with_backoff;
  }
}

}  // namespace

void collect_shard(const Job& job, std::uint32_t index) {
  Store& store = *job.store;
  const Shard& shard = job.plan[index];
  ShardTrie trie = start_trie(job, index,
                              count_rows(store, channels::kImportedRows[index]) +
                                  count_rows(store, channels::kChildSuffixes[index]));
  std::vector<Array<Values>> levels(trie.orders() + 1);
  ImportStatistics statistics;
  insert_rows(job, channels::kImportedRows[index], trie,
              [&](const auto& rows, std::size_t row, unsigned order, std::uint32_t id) {
                if (order == 1) return;
                if (id >= levels[order].size())
                  levels[order].resize(trie.size(order), kPlaceholder);
                const Values given = rows.payload(row);
                if (std::isnan(levels[order][id].log10)) {
                  levels[order][id] = given;
                } else if (!std::isnan(given.log10)) {
                  ++statistics.duplicates;
                }
              });
  insert_child_rows(job, channels::kChildSuffixes[index], trie, [](auto&&...) {});
  finish_trie(job, index, trie);
  send_suffixes(job, index, trie, channels::kChildSuffixes);
  if (index == 0) levels[1] = store.read_all(channels::kImportedUnigrams[0]);

  std::vector<ShardReport> reports;
  for (unsigned order = shard.first_order; order <= shard.last_order; ++order) {
    reports.push_back({index, order, trie.size(order), {}});
    levels[order].resize(trie.size(order), kPlaceholder);
  }
  statistics.placeholders = write_values(job, index, trie, levels);
  weigh_contexts(job, shard, trie, levels, statistics);
  store.write(channels::kReports[0], reports, from_task(index));
  store.write(channels::kImportStatistics[0], {&statistics, 1}, from_task(index));
}

ImportStatistics import_statistics(const Job& job) {
  ImportStatistics all;
  for (const ImportStatistics& part : job.store->read_all(channels::kImportStatistics[0])) {
    all.duplicates += part.duplicates;
    all.placeholders += part.placeholders;
    std::ranges::transform(all.balance, part.balance, all.balance.begin(), std::plus{});
  }
  return all;
}

void mark_contexts(const Job& job, const ImportStatistics& statistics, std::uint32_t index,
                   ShuffleBuffer& buffer) {
  if (statistics.balance == ImportStatistics{}.balance) return;
  const Shard& shard = job.plan[index];
  const ShardTrie trie(*job.store, index, shard.last_order);
  const auto context_ids = trie.context_ids();
  for (unsigned order = shard.first_order; order <= shard.last_order; ++order) {
    if (statistics.balance[order - 1] == 0 || trie.size(order) == 0) continue;
    const Array<float> zeros(std::ranges::max(context_ids[order]) + 1, 0);
    send_backoffs(job, trie, order, context_ids[order], zeros, buffer);
  }
}

}  // namespace hashgram
