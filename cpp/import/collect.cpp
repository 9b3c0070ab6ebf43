#include "import/collect.hpp"

#include <bit>
#include <cmath>

#include "stages/backoffs.hpp"
#include "stages/insert.hpp"

namespace hashgram {
namespace {

// Returns the number of placeholders.
std::uint64_t write_values(const BuildJob& job, std::uint32_t index, const ShardTrie& trie,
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

std::uint64_t sum_of_distinct(std::span<const std::uint64_t> hashes) {
  Array<std::uint64_t> seen(std::bit_ceil(3 * hashes.size() + 2), 0);
  const unsigned shift = 64 - std::countr_zero(seen.size());
  std::uint64_t sum = 0;
  for (const std::uint64_t hash : hashes) {
    std::size_t at = hash >> shift;
    while (std::min(seen[at], seen[at] ^ hash) != 0) [[unlikely]]
      at = (at + 1) & (seen.size() - 1);
    sum += hash - std::exchange(seen[at], hash);
  }
  return sum;
}

// Adds this shard's share to ImportStatistics::balance.
void weigh_contexts(const BuildJob& job, const Shard& shard, const ShardTrie& trie,
                    const std::vector<Array<Values>>& levels, ImportStatistics& statistics) {
  const auto context_hashes = trie.hashes(true);
  const auto hashes = trie.hashes(false);
  for (unsigned order = shard.first_order; order <= shard.last_order; ++order) {
    if (order > 1) statistics.balance[order - 1] += sum_of_distinct(context_hashes[order]);
    if (order == job.options.order) continue;
    std::uint64_t with_backoff = 0;
    for (std::size_t id = 0; id < trie.size(order); ++id) {
      with_backoff +=
          hashes[order][id] * static_cast<std::uint64_t>(levels[order][id].log10_backoff != 0);
    }
    statistics.balance[order] -= with_backoff;
  }
}

// Gives an n-gram its values unless it has some. Returns 1 if they are a duplicate, or else 0.
unsigned keep_first(Values& held, Values given) {
  if (!std::isnan(held.log10)) [[unlikely]]
    return std::isnan(given.log10) ? 0 : 1;
  held = given;
  return 0;
}

// Returns the number of duplicates.
std::uint64_t insert_values(const RowsOf<Values>& rows, ShardTrie& trie,
                            std::vector<Array<Values>>& levels) {
  std::uint64_t duplicates = 0;
  const std::size_t size = rows.size();
  const std::size_t width = rows.width();
  bool padded = false;
  for (std::size_t row = 0; row < size; ++row) padded |= rows.cells[row * width] == kNoWord;
  if (padded) {
    trie.insert(rows, [&](unsigned order, std::size_t row, std::uint32_t id, bool last) {
      if (!last || order == 1) return;
      if (id >= levels[order].size()) levels[order].resize(trie.size(order), kPlaceholder);
      duplicates += keep_first(levels[order][id], rows.payload(row));
    });
    return duplicates;
  }

  // Rows of one length, as most files give them, all take each step.
  constexpr std::size_t kRows = 512;
  std::array<NgramKey, kRows> keys;
  std::array<std::uint32_t, kRows> ids;
  for (std::size_t first = 0; first < size; first += kRows) {
    const std::size_t count = std::min(kRows, size - first);
    ids.fill(0);
    for (unsigned order = 1; order <= rows.length; ++order) {
      const Token* words = &rows.cells[first * width + rows.length - order];
      for (std::size_t i = 0; i < count; ++i) keys[i] = {words[i * width], ids[i]};
      trie.level(order).intern({keys.data(), count}, ids.data());
    }
    levels[rows.length].resize(trie.size(rows.length), kPlaceholder);
    Values* level = levels[rows.length].data();
    for (std::size_t i = 0; i < count; ++i)
      duplicates += keep_first(level[ids[i]], rows.payload(first + i));
  }
  return duplicates;
}

}  // namespace

void collect_shard(const BuildJob& job, std::uint32_t index) {
  Store& store = *job.store;
  const Shard& shard = job.plan[index];
  // A row of text adds to several orders, but an imported row only to one.
  const std::uint64_t rows = count_rows(store, channels::kImportedRows[index]) +
                             count_rows(store, channels::kChildSuffixes[index]);
  ShardTrie trie = start_trie(job, index, rows / 2);
  std::vector<Array<Values>> levels(trie.orders() + 1);
  ImportStatistics statistics;
  for_each_chunk(store, channels::kImportedRows[index], [&](const RowsOf<Values>& chunk, Sender) {
    statistics.duplicates += insert_values(chunk, trie, levels);
    poll_interrupt();
  });
  store.discard(channels::kImportedRows[index]);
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

ImportStatistics import_statistics(const BuildJob& job) {
  ImportStatistics all;
  for (const ImportStatistics& part : job.store->read_all(channels::kImportStatistics[0])) {
    all.duplicates += part.duplicates;
    all.placeholders += part.placeholders;
    std::ranges::transform(all.balance, part.balance, all.balance.begin(), std::plus{});
  }
  return all;
}

void mark_contexts(const BuildJob& job, const ImportStatistics& statistics, std::uint32_t index,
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
