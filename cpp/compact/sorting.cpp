#include "compact/sorting.hpp"

#include <atomic>
#include <cmath>

#include "platform/bisect.hpp"
#include "platform/log10.hpp"
#include "platform/parallel.hpp"

namespace hashgram::compact {
namespace {

constexpr std::size_t kSearchTask = 1 << 16;

// Finds the context of each entry from `first` up to `end`. An n-gram's middle is the context of
// its suffix, and its own context is one of the middle's children. Returns true if every entry has
// at least the probability that backing off would give it.
bool find_contexts(const SortedLevel& shorter, std::span<const std::uint32_t> middles,
                   SortedLevel& level, std::size_t first, std::size_t end) {
  // A shortfall below kSlack comes from rounding, in the model or in an ARPA file.
  constexpr double kSlack = 1e-3;
  constexpr double kNothing = 1e-5;
  constexpr float kFloatRange = 30;
  struct Search {
    std::uint32_t first;
    std::uint32_t size;
    std::uint32_t begin;
    WordId word;
  };
  std::array<Search, kSearches> searches;
  std::array<std::uint32_t, kSearches> suffixes;
  std::array<double, kSearches> own_shares;
  const SortedNgram* contexts = shorter.entries.data();
  auto suffix = static_cast<std::uint32_t>(std::ranges::upper_bound(shorter.first_child, first) -
                                           shorter.first_child.begin() - 1);
  bool adds = true;
  for (; first < end; first += kSearches) {
    const std::size_t count = std::min(kSearches, end - first);
    SortedNgram* entries = &level.entries[first];
    for (std::size_t i = 0; i < count; ++i) {
      while (shorter.first_child[suffix + 1] <= first + i) ++suffix;
      suffixes[i] = suffix;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t* range = &middles[contexts[suffixes[i]].context];
      searches[i] = {range[0], std::min(range[1] - range[0], entries[i].word + 1), range[0],
                     entries[i].word};
    }
    bisect_all(
        std::span(searches.data(), count),
        [&](const Search& search, std::uint32_t at) { return contexts[at].word <= search.word; },
        [&](std::uint32_t at) { prefetch(contexts + at); });
    for (std::size_t i = 0; i < count; ++i) {
      const Search& search = searches[i];
      require_sound(search.size > 0 && contexts[search.first].word == search.word);
      entries[i].context = search.first;
      level.labels[first + i] = search.first - search.begin;
      const float lower = contexts[suffixes[i]].values.log10;
      const float backoff = contexts[search.first].values.log10_backoff;
      const double share =
          1 - std::exp2((lower + backoff - entries[i].values.log10) * 3.321928095F);
      adds &= share > -kSlack && std::fabs(entries[i].values.log10) < kFloatRange &&
              std::fabs(lower) < kFloatRange && std::fabs(backoff) < kFloatRange;
      own_shares[i] = share > kNothing ? share : 0;
    }
    float* own = &level.own_log10[first];
    log10_all({own_shares.data(), count}, own);
    for (std::size_t i = 0; i < count; ++i) own[i] += entries[i].values.log10;
  }
  return adds;
}

}  // namespace

SortedLevel sorted_unigrams(const Table& table) {
  SortedLevel level;
  level.entries = PagedArray<SortedNgram>(table.spec().words);
  for (WordId word = 0; word < table.spec().words; ++word)
    level.entries[word] = {word, 0, table.unigrams()[word]};
  return level;
}

SortedLevel sort_order(SuffixSorter& sorter, unsigned order, SortedLevel& shorter,
                       std::span<const std::uint32_t> middles, unsigned threads) {
  SortedLevel level;
  level.entries = sorter.next_order(shorter.first_child);
  const std::size_t size = level.entries.size();
  level.labels = PagedArray<std::uint32_t>(size);
  level.own_log10 = PagedArray<float>(size);
  std::atomic<bool> adds = order > 2;
  parallel_runs(size, kSearchTask, threads, [&](std::size_t first, std::size_t end, unsigned) {
    if (!find_contexts(shorter, middles, level, first, end)) adds = false;
  });
  if (!adds) level.own_log10 = {};
  return level;
}

}  // namespace hashgram::compact
