#include "train/count.hpp"

#include <algorithm>

#include "stages/insert.hpp"
#include "train/listed_counts.hpp"

namespace hashgram {
namespace {

// Counts are written as bytes. This value means that the real count is in channels::kLargeCounts.
constexpr std::uint8_t kLargeCount = 255;

using Tallies = std::vector<Array<NgramCounts>>;  // by order

// Fills the trie, and returns how often each n-gram was a whole row. The counts that the shard's
// children send are kept apart, in `reported`. They are all of one order, since a shard with
// children holds only one.
Tallies tally_rows(const BuildJob& job, std::uint32_t index, ShardTrie& trie,
                   Array<NgramCounts>& reported) {
  Tallies tallies(trie.orders() + 1);
  for (unsigned order = 1; order <= trie.orders(); ++order)
    tallies[order].reserve(trie.keys(order).capacity());
  const auto entry = [&](Array<NgramCounts>& level, unsigned order, std::uint32_t id) -> auto& {
    if (id >= level.size()) [[unlikely]]
      level.resize(trie.size(order), {});
    return level[id];
  };
  insert_rows(job, channels::kTextRows[index], trie,
              [&](const Rows&, std::size_t, unsigned order, std::uint32_t id) {
                ++entry(tallies[order], order, id).raw;
              });
  insert_rows(job, channels::kWeightedRows[index], trie,
              [&](const auto& rows, std::size_t row, unsigned order, std::uint32_t id) {
                entry(tallies[order], order, id).raw += rows.payload(row);
              });
  insert_child_rows(job, channels::kChildCounts[index], trie,
                    [&](const auto& rows, std::size_t row, unsigned order, std::uint32_t id) {
                      NgramCounts& counts = entry(reported, order, id);
                      counts.raw += rows.payload(row).raw;
                      counts.continuation += rows.payload(row).continuation;
                    });
  finish_trie(job, index, trie);
  // No row is shorter than the shard's lowest order, and only their suffixes get counts from it.
  for (unsigned order = std::max(job.plan[index].first_order - 1, 1); order <= trie.orders();
       ++order)
    tallies[order].resize(trie.size(order), {});
  return tallies;
}

// Samples rows for tuning. They are chosen by a hash of their words, so that the sample does not
// depend on the shard plan. A row of weight w below the stride is chosen with probability w /
// stride, and then stands for `stride` tokens.
void sample_rows(const BuildJob& job, std::uint32_t index, const ShardTrie& trie,
                 const Tallies& tallies) {
  const unsigned top = job.options.order;
  const std::uint64_t stride = job.workload.rows / job.options.sampled_rows + 1;
  Array<Token> cells;
  const auto hashes = trie.hashes(false);
  for (unsigned order = job.plan[index].first_order; order <= trie.orders(); ++order) {
    for (std::uint32_t id = 0; id < trie.size(order); ++id) {
      const std::uint64_t weight = tallies[order][id].raw;
      if (((hashes[order][id] >> 40) * stride >> 24) >= weight) continue;
      const std::uint64_t stands_for = std::max(weight, stride);
      cells.resize(cells.size() + top + 2, kNoWord);
      trie.spell(order, id, &cells[cells.size() - 2 - order]);
      std::memcpy(&cells[cells.size() - 2], &stands_for, sizeof stands_for);
    }
  }
  write_rows(*job.store, channels::kSampledRows[0], {0, index}, {cells, top});
}

// Each n-gram adds its raw count to that of its suffix, and 1 to the suffix's continuation count.
void add_to_suffixes(const ShardTrie& trie, unsigned first_order, Tallies& tallies) {
  for (unsigned order = trie.orders(); order >= std::max(first_order, 2U); --order) {
    const NgramKey* keys = trie.keys(order).data();
    const NgramCounts* level = tallies[order].data();
    NgramCounts* suffixes = tallies[order - 1].data();
    for (std::size_t id = 0; id < trie.size(order); ++id) {
      suffixes[keys[id].suffix].raw += level[id].raw;
      ++suffixes[keys[id].suffix].continuation;
    }
  }
}

// Adds the occurrences that no longer listed n-gram accounts for to one of each n-gram's counts.
void add_unextended(const Shard& shard, const ListedCounts& listed,
                    std::uint64_t NgramCounts::* count, Tallies& tallies) {
  for (unsigned order = shard.first_order; order <= shard.last_order; ++order) {
    const std::span<const std::uint64_t> unextended = listed.unextended(order);
    for (std::size_t id = 0; id < unextended.size(); ++id)
      tallies[order][id].*count += unextended[id];
  }
}

// Writes which n-grams survive pruning, and returns how many do at each order.
std::vector<std::uint64_t> prune(const BuildJob& job, std::uint32_t index, const ShardTrie& trie,
                                 const Tallies& tallies) {
  std::vector<std::uint64_t> survivors(trie.orders() + 1);
  ChunkWriter writer(*job.store, channels::kKept[index]);
  Array<std::uint8_t> kept(1, 1);
  Array<std::uint8_t> shorter;
  for (unsigned order = 1; order <= trie.orders(); ++order) {
    survivors[order] = trie.size(order);
    if (!job.prunes()) continue;
    const bool owned = order >= job.plan[index].first_order;
    const bool limited = owned && order > 1 && !job.options.prune.empty();
    std::swap(kept, shorter);
    kept.resize(trie.size(order));
    for (std::size_t id = 0; id < kept.size(); ++id) {
      const NgramKey key = trie.keys(order)[id];
      const bool frequent = !limited || tallies[order][id].raw > job.options.prune[order - 1];
      kept[id] = shorter[key.suffix] & static_cast<int>(frequent && key.word < job.numbering.words);
    }
    survivors[order] = std::ranges::count(kept, 1);
    if (owned) writer.write(kept);
  }
  return survivors;
}

// Writes the counts that the smoothing method will use, and returns their counts of counts. An
// n-gram that starts with <s> has no continuation count, so it keeps its raw count.
CountsOfCounts write_counts(const BuildJob& job, unsigned order, const Array<NgramKey>& keys,
                            const Array<NgramCounts>& tallies,
                            ChunkWriter<std::uint8_t>& small_writer,
                            ChunkWriter<std::uint64_t>& large_writer) {
  const bool adjusted = job.options.continuation_counts && order < job.options.order;
  const WordId start = job.numbering.start;
  Array<std::uint8_t> small(keys.size());
  Array<std::uint64_t> large;
  // With four histograms, a run of equal counts does not make each increment wait for the last.
  std::array<CountsOfCounts, 4> partial{};
  for (std::size_t id = 0; id < keys.size(); ++id) {
    const std::uint64_t count =
        adjusted && keys[id].word != start ? tallies[id].continuation : tallies[id].raw;
    small[id] = static_cast<std::uint8_t>(std::min<std::uint64_t>(count, kLargeCount));
    if (count >= kLargeCount) large.push_back(count);
    ++partial[id % partial.size()][std::min<std::uint64_t>(count, 7)];
  }
  small_writer.write(small);
  large_writer.write(large);
  CountsOfCounts total{};
  for (const CountsOfCounts& part : partial) {
    std::ranges::transform(total, part, total.begin(), std::plus{});
  }
  return total;
}

// A table of counts has no estimate stage, so the two halves of each count take the place of the
// probability and the backoff.
void write_counts_as_values(const Array<NgramCounts>& tallies, ChunkWriter<float>& low,
                            ChunkWriter<float>& high) {
  Array<float> halves(tallies.size());
  for (std::size_t id = 0; id < halves.size(); ++id) halves[id] = from_count(tallies[id].raw).log10;
  low.write(halves);
  for (std::size_t id = 0; id < halves.size(); ++id)
    halves[id] = from_count(tallies[id].raw).log10_backoff;
  high.write(halves);
}

}  // namespace

void count_shard(const BuildJob& job, std::uint32_t index) {
  const Shard& shard = job.plan[index];
  Store& store = *job.store;
  ShardTrie trie = start_trie(job, index,
                              count_rows(store, channels::kTextRows[index]) +
                                  count_rows(store, channels::kWeightedRows[index]) +
                                  count_rows(store, channels::kChildCounts[index]) +
                                  count_rows(store, channels::kListedNgrams[index]) / 2);
  ListedCounts listed(job, index, trie);
  Array<NgramCounts> reported;
  Tallies tallies = tally_rows(job, index, trie, reported);
  listed.compare(trie);
  add_unextended(shard, listed, &NgramCounts::raw, tallies);
  if (job.options.sampled_rows > 0) sample_rows(job, index, trie, tallies);
  for (std::size_t id = 0; id < reported.size(); ++id) {
    tallies.back()[id] = {tallies.back()[id].raw + reported[id].raw, reported[id].continuation};
  }
  add_to_suffixes(trie, shard.first_order, tallies);
  if (job.options.boundaries) add_unextended(shard, listed, &NgramCounts::continuation, tallies);
  send_suffixes(job, index, trie, channels::kChildCounts, tallies[shard.first_order - 1]);
  const std::vector<std::uint64_t> survivors = prune(job, index, trie, tallies);

  const bool estimates = job.options.product == Product::kModel;
  std::vector<Array<std::uint32_t>> context_ids;
  if (estimates) {
    context_ids = trie.context_ids();
    listed.write_cut(context_ids);
  }
  ChunkWriter small_counts(store, channels::kSmallCounts[index]);
  ChunkWriter large_counts(store, channels::kLargeCounts[index]);
  ChunkWriter contexts(store, channels::kContextIds[index]);
  ChunkWriter low_halves(store, channels::kLog10[index]);
  ChunkWriter high_halves(store, channels::kGivenBackoffs[index]);
  std::vector<ShardReport> reports;
  for (unsigned order = shard.first_order; order <= shard.last_order; ++order) {
    ShardReport& report =
        reports.emplace_back(ShardReport{index, order, survivors[order], {}, listed.cut(order)});
    if (estimates) {
      report.counts_of_counts =
          write_counts(job, order, trie.keys(order), tallies[order], small_counts, large_counts);
      contexts.write(context_ids[order]);
    } else {
      write_counts_as_values(tallies[order], low_halves, high_halves);
    }
  }
  store.write(channels::kReports[0], reports, from_task(index));
}

CountReader::CountReader(Store& store, std::uint32_t index)
    : small_(store, channels::kSmallCounts[index]),
      large_(store, channels::kLargeCounts[index]),
      context_ids_(store, channels::kContextIds[index]),
      cut_(store, channels::kCutCounts[index]) {}

void CountReader::read(CountedOrder& counted) {
  auto& [count, context, contexts] = counted;
  const auto small = small_.next();
  const auto large = large_.next();
  context_ids_.read(context);
  count.resize(small.size());
  std::uint32_t distinct = 0;
  for (const std::uint32_t id : context) distinct = std::max(distinct, id + 1);
  contexts.assign(distinct, {});
  for (std::size_t id = 0, next_large = 0; id < small.size(); ++id) {
    count[id] = small[id] < kLargeCount ? small[id] : large[next_large++];
    contexts[context[id]].add(count[id]);
  }
  if (cut_.done()) return;
  const auto cut = cut_.next();
  for (std::size_t h = 0; h < cut.size(); ++h) contexts[h].add_cut(cut[h]);
}

}  // namespace hashgram
