#include "table/longest_ngrams.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "platform/parallel.hpp"
#include "platform/pipeline.hpp"
#include "table/listing.hpp"

namespace hashgram {
namespace {

constexpr unsigned kLowestOrder = 3;
constexpr unsigned kHighestOrder = 9;  // which leaves seven bits for an id
constexpr WordId kMostWords = 1 << 14;
constexpr std::uint64_t kMostNgrams = 1 << 22;  // which take about a second to index
constexpr std::size_t kMostSets = 1 << 19;      // 16 MiB
constexpr std::size_t kFewestTokens = 16;       // in a call that uses the index
constexpr std::size_t kIndexRun = 4096;
// What it costs to index an n-gram, and to miss a token, in multiples of what a hit saves.
constexpr std::int64_t kIndexingCost = 6;
constexpr std::int64_t kMissCost = 4;

// A key has `bits` for each of an n-gram's ids, with the newest at the top. Its lowest bit is 1, so
// that it differs from an empty entry.
struct KeyFormat {
  unsigned bits;
  std::uint64_t mask;  // of the bits that hold ids

  explicit KeyFormat(unsigned order)
      : bits(63 / order), mask(~std::uint64_t{0} << (64 - bits * order)) {}

  // This stands for kNoWord, and for each id that is too large. No entry has it.
  [[nodiscard]] WordId no_id() const { return (WordId{1} << bits) - 1; }
  // Appends a token to the ids so far. One that opens a sentence turns the others into no_id().
  [[nodiscard]] std::uint64_t shifted(std::uint64_t ids, Token token) const {
    const std::uint64_t opens = 0 - static_cast<std::uint64_t>(opens_sentence(token));
    return (ids | opens) >> bits | std::uint64_t{std::min(word_of(token), no_id())} << (64 - bits);
  }
  [[nodiscard]] std::uint64_t key(std::uint64_t ids) const { return (ids & mask) | 1; }
};

std::size_t set_of(std::uint64_t key, std::size_t sets) {
  return ((key ^ key >> 32) * kGoldenRatio >> 32) * sets >> 32;
}

class LongestNgrams final : public TableScorer {
 public:
  explicit LongestNgrams(std::unique_ptr<TableScorer> kernel) : kernel_(std::move(kernel)) {}

  void score(std::span<const Token> tokens, Matches& matches) const override;

  [[nodiscard]] const Table& table() const override { return kernel_->table(); }
  [[nodiscard]] unsigned order() const override { return kernel_->order(); }
  [[nodiscard]] Rule rule() const override { return kernel_->rule(); }
  [[nodiscard]] const WordMap& word_map() const override { return kernel_->word_map(); }
  [[nodiscard]] std::vector<std::uint64_t> ngram_counts() const override {
    return kernel_->ngram_counts();
  }
  [[nodiscard]] State sentence_start() const override { return kernel_->sentence_start(); }
  Step step(const State& in, WordId word, State& out) const override {
    return kernel_->step(in, word, out);
  }

 private:
  struct Entry {
    std::uint64_t key;
    Values values;
  };
  // An n-gram that finds both entries of its set taken by likelier ones is left out.
  using Set = std::array<Entry, 2>;

  // Adds up what the index would have saved, and makes it when that exceeds its cost.
  void watch(std::span<const Token> tokens, const Matches& matches) const;
  void make_index() const;
  // Scores at most kIndexRun tokens, from `first` up to `end`.
  void score_run(std::span<const Token> tokens, std::size_t first, std::size_t end,
                 Matches& matches) const;
  // Gives the kernel the tokens at `first` + each of `misses`.
  void score_misses(std::span<const Token> tokens, std::size_t first,
                    std::span<const std::uint32_t> misses, Matches& matches) const;

  std::unique_ptr<TableScorer> kernel_;
  mutable std::atomic<std::int64_t> saving_{0};
  mutable std::atomic<bool> is_claimed_{false};  // other threads go on without the index meanwhile
  mutable std::atomic<bool> is_ready_{false};
  mutable PagedArray<Set> sets_;
};

void LongestNgrams::score(std::span<const Token> tokens, Matches& matches) const {
  if (tokens.size() < kFewestTokens) return kernel_->score(tokens, matches);
  if (!is_ready_.load(std::memory_order_acquire)) {
    kernel_->score(tokens, matches);
    return watch(tokens, matches);
  }
  matches.log10.room_for(tokens.size());
  matches.length.room_for(tokens.size());
  matches.backoff.room_for(tokens.size());
  for (std::size_t first = 0; first < tokens.size(); first += kIndexRun) {
    score_run(tokens, first, std::min(tokens.size(), first + kIndexRun), matches);
    if (first / kIndexRun % 256 == 255) poll_interrupt();
  }
}

void LongestNgrams::watch(std::span<const Token> tokens, const Matches& matches) const {
  const unsigned order = table().order();
  const WordId no_id = KeyFormat(order).no_id();
  std::int64_t hits = 0;
  std::int64_t large = 0;  // each of these spoils the key of several tokens
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    hits += static_cast<std::int64_t>(matches.length[i] == order);
    large += static_cast<std::int64_t>(word_of(tokens[i]) >= no_id);
  }
  hits -= large * order;
  const std::int64_t saving = hits - kMissCost * (std::ssize(tokens) - hits);
  const auto cost = kIndexingCost * static_cast<std::int64_t>(table().ngram_counts().back());
  if (saving_.fetch_add(saving, std::memory_order_relaxed) + saving <= cost ||
      is_claimed_.exchange(true))
    return;
  try {
    make_index();
  } catch (const FormatError&) {
    return;  // a damaged table cannot be listed, but it can still be scored
  } catch (...) {
    is_claimed_ = false;
    throw;
  }
  is_ready_.store(true, std::memory_order_release);
}

void LongestNgrams::make_index() const {
  const unsigned order = table().order();
  const KeyFormat format(order);
  sets_ = PagedArray<Set>(std::min<std::size_t>(table().ngram_counts().back() + 1, kMostSets));
  Array<std::array<float, 2>> likelihoods(sets_.size(), {-INFINITY, -INFINITY});
  NgramList list;
  Array<Token> tokens;
  Array<std::uint64_t> keys;
  Matches matches;
  for (const Slice slice : slices_of(table(), order)) {
    poll_interrupt();
    list_ngrams(table(), slice, list);
    tokens.clear();
    keys.clear();
    for (const WordId* ngram = list.words.begin(); ngram != list.words.end(); ngram += order) {
      if (*std::max_element(ngram, ngram + order) >= format.no_id()) continue;
      tokens.push_back(kNoWord);
      tokens.append(ngram, ngram + order);
      std::uint64_t ids = 0;
      for (unsigned i = 0; i < order; ++i) ids = format.shifted(ids, ngram[i]);
      keys.push_back(format.key(ids));
    }
    kernel_->score(tokens, matches);
    const auto index = [&](std::size_t i) { return set_of(keys[i], sets_.size()); };
    pipeline(
        keys.size(), [&](std::size_t i) { return &sets_[index(i)]; },
        [&](std::size_t i) {
          const std::size_t last = i * (order + 1) + order;
          const float* log10 = &matches.log10[last];
          const float likelihood = std::accumulate(log10 + 1 - order, log10 + 1, 0.0F);
          auto& rivals = likelihoods[index(i)];
          const std::size_t way = rivals[1] < rivals[0] ? 1 : 0;
          if (matches.length[last] != order || likelihood <= rivals[way]) return;
          rivals[way] = likelihood;
          sets_[index(i)][way] = {keys[i], {*log10, matches.backoff[last]}};
        });
  }
}

void LongestNgrams::score_run(std::span<const Token> tokens, std::size_t first, std::size_t end,
                              Matches& matches) const {
  const unsigned order = table().order();
  const KeyFormat format(order);
  const std::span<const Set> sets(sets_.data(), sets_.size());
  std::uint64_t ids = ~std::uint64_t{0};
  for (std::size_t i = first - std::min<std::size_t>(first, order - 1); i < first; ++i)
    ids = format.shifted(ids, tokens[i]);

  struct Probe {
    std::uint64_t key;
    const Set* set;
  };
  std::array<Probe, kInFlight> probes;
  std::array<std::uint8_t, kIndexRun> missed;
  const Token* run = &tokens[first];
  float* log10 = &matches.log10[first];
  float* backoff = &matches.backoff[first];
  stream(
      end - first,
      [&](std::size_t i) {
        ids = format.shifted(ids, run[i]);
        const std::uint64_t wanted = format.key(ids);
        return (probes[i % kInFlight] = {wanted, &sets[set_of(wanted, sets.size())]}).set;
      },
      [&](std::size_t i) {
        const auto [wanted, set] = probes[i % kInFlight];
        const Entry& entry = (*set)[static_cast<std::size_t>((*set)[1].key == wanted)];
        log10[i] = entry.values.log10;
        backoff[i] = entry.values.log10_backoff;
        missed[i] = static_cast<std::uint8_t>(entry.key != wanted);
      });
  std::fill(&matches.length[first], matches.length.data() + end, order);

  std::array<std::uint32_t, kIndexRun> misses;
  std::size_t count = 0;
#pragma GCC unroll 4
  for (std::uint32_t i = 0; i < end - first; ++i) {
    misses[count] = i;
    count += missed[i];
  }
  score_misses(tokens, first, {misses.data(), count}, matches);
}

// Each stretch of missed tokens becomes a sentence of its own, which starts with their context.
void LongestNgrams::score_misses(std::span<const Token> tokens, std::size_t first,
                                 std::span<const std::uint32_t> misses, Matches& matches) const {
  const unsigned order = table().order();
  const std::size_t count = misses.size();
  // A signal handler that scores text cannot come in while these are in use, since the kernel only
  // polls for interrupts in far longer calls.
  thread_local Array<Token> rest;
  thread_local Matches rest_matches;
  std::array<std::uint32_t, kIndexRun> places;
  Token* out = rest.room_for(count * (order + 1));
  std::size_t size = 0;
  std::size_t copied = 0;  // the tokens before this one are no longer needed
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t position = first + misses[k];
    const std::size_t from = position - std::min<std::size_t>(position, order - 1);
    if (k == 0 || from > copied) out[size++] = kNoWord;
    for (copied = std::max(copied, from); copied <= position;) out[size++] = tokens[copied++];
    places[k] = static_cast<std::uint32_t>(size - 1);
  }
  kernel_->score({out, size}, rest_matches);
  for (std::size_t k = 0; k < count; ++k) {
    matches.log10[first + misses[k]] = rest_matches.log10[places[k]];
    matches.backoff[first + misses[k]] = rest_matches.backoff[places[k]];
    matches.length[first + misses[k]] = rest_matches.length[places[k]];
  }
}

}  // namespace

std::unique_ptr<TableScorer> with_longest_ngrams(std::unique_ptr<TableScorer> scorer) {
  const Table& table = scorer->table();
  if (table.order() < kLowestOrder || table.order() > kHighestOrder ||
      table.spec().words > kMostWords || table.ngram_counts().back() > kMostNgrams)
    return scorer;
  return std::make_unique<LongestNgrams>(std::move(scorer));
}

}  // namespace hashgram
