// Imports n-grams that come with their suffixes' numbers. An n-gram's shard follows from its
// suffix's, so none has to be spelled, sent or looked up.
#include <numeric>

#include "import/importer.hpp"
#include "platform/parallel.hpp"
#include "stages/assemble.hpp"
#include "stages/shard_trie.hpp"

namespace hashgram {
namespace {

using Numbers = PagedArray<std::uint32_t>;

// The numbers of one order's n-grams, for each shard in their given order.
struct Dealt {
  Numbers numbers;
  std::vector<std::span<std::uint32_t>> by_shard;
};

// `shards` has the shard of each n-gram one order down, and is replaced with those of `ngrams`.
Dealt deal(const LinkedNgrams& ngrams, const ShardPlan& plan, Numbers& shards, unsigned threads) {
  const Numbers lower = std::exchange(shards, Numbers(ngrams.size()));
  const std::size_t run = std::max<std::size_t>(1 << 18, 16 * plan.size());
  std::vector<Array<std::uint32_t>> counts(round_up(ngrams.size(), run) / run);
  parallel_runs(ngrams.size(), run, threads, [&](std::size_t first, std::size_t end, unsigned) {
    Array<std::uint32_t>& count = counts[first / run] = Array<std::uint32_t>(plan.size(), 0);
    for (std::size_t i = first; i < end; ++i)
      ++count[shards[i] = plan.shard_of_extension(lower[ngrams.suffix[i]], ngrams.word[i])];
  });
  Dealt dealt{Numbers(ngrams.size()), {}};
  std::uint32_t next = 0;
  for (std::size_t shard = 0; shard < plan.size(); ++shard) {
    const std::uint32_t first = next;
    for (Array<std::uint32_t>& count : counts) next += std::exchange(count[shard], next);
    dealt.by_shard.emplace_back(dealt.numbers.data() + first, next - first);
  }
  parallel_runs(ngrams.size(), run, threads, [&](std::size_t first, std::size_t end, unsigned) {
    std::uint32_t* place = counts[first / run].data();
    for (std::size_t i = first; i < end; ++i) dealt.numbers[place[shards[i]]++] = i;
  });
  return dealt;
}

// Keeps only the first of equal n-grams, and makes the `longer` ones point to those.
void drop_repeats(const LinkedNgrams& ngrams, Dealt& dealt, const LinkedNgrams& longer,
                  unsigned threads) {
  const Numbers firsts(longer.size() > 0 ? ngrams.size() : 0);
  parallel_for(dealt.by_shard.size(), threads, [&](std::size_t shard) {
    std::span<std::uint32_t>& numbers = dealt.by_shard[shard];
    Array<NgramKey> keys(numbers.size());
    for (std::size_t k = 0; k < keys.size(); ++k)
      keys[k] = {ngrams.word[numbers[k]], ngrams.suffix[numbers[k]]};
    Array<std::uint32_t> ids(keys.size());
    Interner().intern(keys, ids.data());
    std::size_t distinct = 0;
    for (std::size_t k = 0; k < ids.size(); ++k) {
      const std::uint32_t number = numbers[distinct] = numbers[k];
      distinct += static_cast<std::size_t>(ids[k] == distinct);
      if (longer.size() > 0) firsts[number] = numbers[ids[k]];
    }
    numbers = numbers.first(distinct);
  });
  parallel_runs(longer.size(), 1 << 18, threads, [&](std::size_t first, std::size_t end, unsigned) {
    for (std::size_t i = first; i < end; ++i) longer.suffix[i] = firsts[longer.suffix[i]];
  });
}

// `lower` has the address of each n-gram one order down. This sets those of the chosen n-grams.
void write_segment(const SegmentPlan& segment, const ImportedLevel& level,
                   std::span<const std::uint32_t> chosen, const Numbers& lower,
                   const Numbers& addresses, Sink& sink, std::vector<Receipt>& receipts) {
  Array<Address> suffixes(chosen.size());
  Array<WordId> words(chosen.size());
  Array<float> log10(chosen.size());
  Array<float> backoff(chosen.size());
  const bool has_values = level.values.size() > 0;
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    suffixes[k] = lower[level.ngrams.suffix[chosen[k]]];
    words[k] = level.ngrams.word[chosen[k]];
    const Values values = has_values ? level.values[chosen[k]] : Values{};
    log10[k] = values.log10;
    backoff[k] = values.log10_backoff;
  }
  Array<Address> placed(chosen.size());
  segment.write({suffixes, words, log10, backoff}, placed, sink, receipts);
  for (std::size_t k = 0; addresses.size() > 0 && k < chosen.size(); ++k)
    addresses[chosen[k]] = placed[k];
}

}  // namespace

Pages Importer::finish_with(std::vector<ImportedLevel> levels, unsigned threads) {
  const ShardPlan& plan = job_.plan;
  const unsigned top = job_.options.order;
  std::vector<Dealt> dealt(top + 1);
  Array<ShardReport> reports{{0, 1, unigrams_.size(), {}}};
  const auto holds = [&](std::size_t shard, unsigned order) {
    return plan[shard].first_order <= order && order <= plan[shard].last_order;
  };
  Numbers lower(unigrams_.size());
  for (unsigned order = 2; order <= top; ++order) {
    const LinkedNgrams& ngrams = levels[order].ngrams;
    dealt[order] = deal(ngrams, plan, lower, threads);
    if (levels[order].may_repeat)
      drop_repeats(ngrams, dealt[order], order < top ? levels[order + 1].ngrams : LinkedNgrams(),
                   threads);
    for (std::uint32_t shard = 0; shard < plan.size(); ++shard) {
      if (holds(shard, order))
        reports.push_back({shard, order, dealt[order].by_shard[shard].size(), {}});
    }
  }
  job_.store->write(channels::kReports[0], reports);
  const TablePlan table = plan_table(job_);

  DraftImage image(table.image_size(), allowance_);
  std::vector<std::vector<Receipt>> receipts(plan.size());
  lower = Numbers(unigrams_.size());
  std::iota(lower.begin(), lower.end(), 0);
  for (unsigned order = 2; order <= top; ++order) {
    const Numbers addresses(order < top ? levels[order].ngrams.size() : 0);
    parallel_for(plan.size(), threads, [&](std::size_t shard) {
      if (!holds(shard, order)) return;
      write_segment(table.segments_of(shard)[order - plan[shard].first_order], levels[order],
                    dealt[order].by_shard[shard], lower, addresses, image, receipts[shard]);
    });
    lower = addresses;
    levels[order] = {};
    dealt[order] = {};
  }
  Array<Receipt> all;
  for (const auto& some : receipts) all.append(some.begin(), some.end());
  table.finish(all, unigrams_, spellings_, image);
  return image.finish();
}

Pages import_linked(const ImportOptions& options, WordList words, std::vector<ImportedLevel> levels,
                    unsigned threads) {
  Array<Values> unigrams;
  unigrams.append(levels[1].values.begin(), levels[1].values.end());
  return Importer(options, std::move(words), std::move(unigrams))
      .finish_with(std::move(levels), threads);
}

}  // namespace hashgram
