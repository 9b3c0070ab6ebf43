#include "compact/sorting.hpp"

#include <atomic>
#include <cmath>
#include <numeric>

#include "compact/channels.hpp"
#include "platform/log10.hpp"
#include "platform/parallel.hpp"
#include "stages/shard_trie.hpp"

namespace hashgram::compact {
namespace {

constexpr std::size_t kLookUpRun = 512;
constexpr std::size_t kBytesToSort = 160;  // for each n-gram of a range

// Each n-gram travels three times, as these rows. At the highest order, the first two end early, so
// that their last fields spill into the next row or the slack, and the third is not sent.
struct ToContext {
  std::uint32_t middle;  // the position of the suffix's context, which is the context's suffix
  WordId word;
  std::uint32_t suffix;
  float log10;
  float suffix_log10;
  float backoff;
  std::uint32_t number;  // in the table
};
struct ToPosition {
  std::uint32_t suffix;
  WordId word;
  std::uint32_t label;
  float log10;
  float own_log10;  // of what it adds to the probability that backing off would give it
  float backoff;
  std::uint32_t number;
  std::uint32_t context;
};
struct Suffix {
  std::uint32_t position;
  std::uint32_t context;
  float log10;
};
struct ToSuffix {
  std::uint32_t number;
  Suffix suffix;
};
constexpr unsigned kTopWidth = 5;
static_assert(offsetof(ToContext, backoff) == kTopWidth * kCellBytes &&
              offsetof(ToPosition, backoff) == kTopWidth * kCellBytes);

template <class Row>
constexpr unsigned width_of(bool is_top = false) {
  return is_top ? kTopWidth : sizeof(Row) / kCellBytes;
}

// The n-grams of one range of the order below, in which contexts are looked up.
class Contexts {
 public:
  Contexts(const SortedLevel& shorter, std::size_t range) : first_(shorter.range_starts[range]) {
    shorter.entries.read(first_, shorter.range_starts[range + 1] - first_, entries_);
    Array<NgramKey> keys(entries_.size());
    ranks_.resize(entries_.size());
    Array<std::uint32_t> eldest{0};
    if (!entries_.empty() && shorter.order > 1)
      shorter.families.read(entries_[0].suffix, 1, eldest);
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      keys[i] = {entries_[i].word, entries_[i].suffix};
      ranks_[i] = i == 0 ? first_ - eldest[0]
                         : (ranks_[i - 1] + 1) * (keys[i].suffix == keys[i - 1].suffix ? 1 : 0);
    }
    index_ = Interner(std::move(keys));
  }

  // Turns up to kLookUpRun rows into those for their next trip. Returns true if each n-gram has at
  // least the probability that backing off would give it.
  bool look_up(const Token* rows, std::size_t count, bool is_top, Array<Token>& answers) {
    // A shortfall below kSlack comes from rounding, in the model or in an ARPA file.
    constexpr double kSlack = 1e-3;
    constexpr double kNothing = 1e-5;
    constexpr float kFloatRange = 30;
    const auto row = [rows, width = width_of<ToContext>(is_top)](std::size_t i) {
      return load_unaligned<ToContext>(rows + i * width);
    };
    std::array<NgramKey, kLookUpRun> keys;
    std::array<std::uint32_t, kLookUpRun> ids;
    for (std::size_t i = 0; i < count; ++i) keys[i] = {row(i).word, row(i).middle};
    index_.find({keys.data(), count}, ids.data());

    std::array<double, kLookUpRun> shares;
    std::array<float, kLookUpRun> own;
    bool adds = true;
    for (std::size_t i = 0; i < count; ++i) {
      require_sound(ids[i] != kAbsent);
      own[i] = entries_[ids[i]].backoff;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const float log10 = row(i).log10;
      const float lower = row(i).suffix_log10;
      const float backoff = own[i];
      const double share = 1 - std::exp2((lower + backoff - log10) * 3.321928095F);
      adds &= share > -kSlack && std::fabs(log10) < kFloatRange && std::fabs(lower) < kFloatRange &&
              std::fabs(backoff) < kFloatRange;
      shares[i] = share > kNothing ? share : 0;
    }
    log10_all({shares.data(), count}, own.data());

    const unsigned width = width_of<ToPosition>(is_top);
    resize_rows(answers, count, width);
    for (std::size_t i = 0; i < count; ++i) {
      const ToContext asked = row(i);
      put_row(&answers[i * width],
              ToPosition{asked.suffix, asked.word, ranks_[ids[i]], asked.log10,
                         own[i] + asked.log10, asked.backoff, asked.number, first_ + ids[i]});
    }
    return adds;
  }

 private:
  std::uint32_t first_;
  Array<SortedNgram> entries_;
  Array<std::uint32_t> ranks_;
  Interner index_;
};

// Writes where the children of some suffixes begin. Those are the suffixes that no earlier range
// can have, up to the last that this range can have.
void write_families(const SortedLevel& level, std::size_t range, std::uint64_t suffixes,
                    std::span<const SortedNgram> entries) {
  constexpr std::uint64_t kPiece = 1 << 18;
  const std::uint64_t end =
      (range + 1 == level.ranges.size() ? suffixes : level.ranges.start(range + 1)[0]) + 1;
  Array<std::uint32_t> begins;
  std::size_t at = 0;
  for (std::uint64_t first = range == 0 ? 0 : level.ranges.start(range)[0] + 1; first < end;
       first += kPiece) {
    while (at < entries.size() && entries[at].suffix < first) ++at;
    begins.assign(std::min(kPiece, end - first) + 1, 0);
    begins[0] = level.range_starts[range] + at;
    for (; at < entries.size() && entries[at].suffix - first + 1 < begins.size(); ++at)
      ++begins[entries[at].suffix - first + 1];
    std::partial_sum(begins.begin(), begins.end(), begins.begin());
    level.families.write(first, {begins.data(), begins.size() - 1});
  }
}

}  // namespace

SortedLevel::SortedLevel(Store& store, unsigned order)
    : order(order),
      entries(store, channel_for<SortedNgram>(Traffic::kEntries, order)),
      families(store, channel_for<std::uint32_t>(Traffic::kFamilies, order)) {}

LevelSorter::LevelSorter(const Table& table, Store& store, const Allowance& allowance)
    : table_(&table), store_(&store), allowance_(&allowance) {}

std::size_t LevelSorter::range_size(unsigned order) const {
  return partition_rows(ngrams(order), kBytesToSort, *allowance_);
}

// Returns the ranges of numbers in which the lister wants to be told about the order below.
KeyRanges LevelSorter::start_listing(unsigned order) {
  lister_ = std::make_unique<ChildLister>(*table_, order, 2 * range_size(order - 1));
  const auto starts = lister_->group_starts();
  Array<Token> inner;
  inner.append(starts.begin() + 1, starts.end() - 1);
  return {std::move(inner), 1};
}

SortedLevel LevelSorter::unigrams() {
  SortedLevel level(*store_, 1);
  start_listing(2);
  const WordId words = table_->spec().words;
  Array<Token> starts;
  Array<SortedNgram> entries;
  Array<ToSuffix> positions;
  // The first words begin the most bigrams, so their ranges are the smallest.
  for (WordId first = 0, end = 0; first < words; first = end) {
    end = std::min<std::uint64_t>(words, first + std::min<std::size_t>(first + 16, range_size(1)));
    entries.clear();
    positions.clear();
    for (WordId word = first; word < end; ++word) {
      const Values values = table_->unigrams()[word];
      entries.push_back({0, word, word, values.log10, values.log10_backoff});
      positions.push_back({word, {word, 0, values.log10}});
    }
    level.entries.write(first, entries);
    store_->write(channel_for<ToSuffix>(Traffic::kToSuffixes, 1)[0], positions);
    level.range_starts.push_back(end);
    if (first == 0) continue;
    starts.push_back(0);
    starts.push_back(first);
  }
  level.entries.seal();
  level.ranges = KeyRanges(std::move(starts), 2);
  return level;
}

// Sends each n-gram towards its context, and chooses the level's ranges from a sample.
void LevelSorter::list_children(const SortedLevel& shorter, SortedLevel& level) const {
  struct alignas(kCacheLine) Worker {
    Array<Token> cells;
    Array<Suffix> suffixes;
    Array<Child> children;
    Array<Token> sample;
    std::size_t unsampled = 0;  // rows to pass over
  };
  std::vector<Worker> workers(allowance_->threads);
  const unsigned width = width_of<ToContext>(is_top(level.order));
  const std::size_t one_in = range_size(level.order) / KeyRanges::kSamples;
  const RowChannel returned = rows_on(Traffic::kToSuffixes, shorter.order);

  const auto run_task = [&](std::size_t index, unsigned worker, ShuffleBuffer& buffer) {
    auto& [cells, suffixes, children, sample, unsampled] = workers[worker];
    const ChildLister::Task& task = lister_->tasks()[index];
    const std::uint32_t first = lister_->group_starts()[task.group];
    suffixes.assign(lister_->group_starts()[task.group + 1] - first, {kAbsent, kAbsent, 0});
    load_rows(*store_, returned[task.group], cells);
    if (task.has_whole_group) store_->discard(returned[task.group]);
    for (std::size_t at = 0; at < cells.size(); at += width_of<ToSuffix>()) {
      const auto row = load_unaligned<ToSuffix>(&cells[at]);
      suffixes[row.number - first] = row.suffix;
    }

    const RowWriter writer(buffer, rows_on(Traffic::kToContexts, level.order), width, {});
    for (const Slice slice : task.slices) {
      lister_->list(slice, children);
      resize_rows(cells, children.size(), width);
      for (std::size_t i = 0; i < children.size(); ++i) {
        const Child& child = children[i];
        const Suffix suffix = suffixes[child.suffix - first];
        require_sound(suffix.position != kAbsent);
        put_row(&cells[i * width],
                ToContext{suffix.context, child.word, suffix.position, child.values.log10,
                          suffix.log10, child.values.log10_backoff, child.number});
      }
      shorter.ranges.send(cells, width, writer);
      for (; unsampled < children.size(); unsampled += one_in) {
        sample.push_back(suffixes[children[unsampled].suffix - first].position);
        sample.push_back(children[unsampled].word);
      }
      unsampled -= children.size();
      poll_interrupt();
    }
  };
  run_senders(*store_, shorter.ranges.size(), ngrams(level.order) * width, *allowance_,
              lister_->tasks().size(), run_task);

  for (const ChildLister::Task& task : lister_->tasks()) store_->discard(returned[task.group]);
  Array<Token> sample;
  for (const Worker& worker : workers) sample.append(worker.sample.begin(), worker.sample.end());
  level.ranges = KeyRanges::from_sample({sample, 2});
}

// Gives each n-gram what it needs to know of its context, and sends it to its own range.
void LevelSorter::find_contexts(const SortedLevel& shorter, SortedLevel& level) const {
  const bool top = is_top(level.order);
  const unsigned asked_width = width_of<ToContext>(top);
  const unsigned width = width_of<ToPosition>(top);
  std::atomic<bool> adds = true;
  const auto run_task = [&](std::size_t range, unsigned, ShuffleBuffer& buffer) {
    const Partition<Token> asked{rows_on(Traffic::kToContexts, level.order)[range]};
    ChunkReader reader(*store_, asked);
    if (reader.done()) return;
    Contexts contexts(shorter, range);
    const RowWriter writer(buffer, rows_on(Traffic::kToPositions, level.order), width, {});
    Array<Token> cells;
    Array<Token> answers;
    while (!reader.done()) {
      reader.read(cells);
      const std::size_t rows = cells.size() / asked_width;
      resize_rows(cells, rows, asked_width);
      for (std::size_t first = 0; first < rows; first += kLookUpRun) {
        const std::size_t count = std::min(kLookUpRun, rows - first);
        if (!contexts.look_up(&cells[first * asked_width], count, top, answers)) adds = false;
        level.ranges.send(answers, width, writer);
      }
      poll_interrupt();
    }
    store_->discard(asked);
  };
  run_senders(*store_, level.ranges.size(), ngrams(level.order) * width, *allowance_,
              shorter.ranges.size(), run_task);

  for (std::uint32_t range = 0; range < level.ranges.size(); ++range) {
    level.range_starts.push_back(
        level.size() + count_rows(*store_, rows_on(Traffic::kToPositions, level.order)[range]));
  }
  level.interpolates = adds && level.order > 2 && level.size() > 0;
}

// Sorts each range, and tells the table's next order where its suffixes now are.
void LevelSorter::sort_ranges(const SortedLevel& shorter, SortedLevel& level) {
  const bool top = is_top(level.order);
  const unsigned width = width_of<ToPosition>(top);
  constexpr unsigned kBackWidth = width_of<ToSuffix>();
  const KeyRanges groups = top ? KeyRanges() : start_listing(level.order + 1);
  struct alignas(kCacheLine) Worker {
    Array<Token> cells;
    Array<SortedNgram> entries;
    Array<Token> positions;
  };
  std::vector<Worker> workers(allowance_->threads);

  const auto run_task = [&](std::size_t range, unsigned worker, ShuffleBuffer& buffer) {
    auto& [cells, entries, positions] = workers[worker];
    const PartitionId partition = rows_on(Traffic::kToPositions, level.order)[range];
    load_rows(*store_, partition, cells);
    store_->discard(partition);
    const Array<std::uint32_t> sorted = sort_rows({cells, 2, width - 2});
    const auto first = static_cast<std::uint32_t>(level.range_starts[range]);
    entries.resize(sorted.size());
    resize_rows(positions, sorted.size(), kBackWidth);
    for (std::uint32_t i = 0; i < sorted.size(); ++i) {
      const auto row = load_unaligned<ToPosition>(&cells[std::size_t{sorted[i]} * width]);
      entries[i] = {row.suffix, row.word, row.label, level.interpolates ? row.own_log10 : row.log10,
                    row.backoff};
      put_row(&positions[std::size_t{i} * kBackWidth],
              ToSuffix{row.number, {first + i, row.context, row.log10}});
    }
    require_sound(std::ranges::adjacent_find(entries, {}, [](const SortedNgram& entry) {
                    return std::uint64_t{entry.suffix} << 32 | entry.word;
                  }) == entries.end());
    level.entries.write(first, entries);
    write_families(level, range, shorter.size(), entries);
    if (top) return;
    groups.send(positions, kBackWidth,
                {buffer, rows_on(Traffic::kToSuffixes, level.order), kBackWidth, {}});
  };
  run_senders(*store_, groups.size(), level.size() * kBackWidth, *allowance_, level.ranges.size(),
              run_task);
  level.entries.seal();
  level.families.seal();
}

SortedLevel LevelSorter::next(const SortedLevel& shorter) {
  SortedLevel level(*store_, shorter.order + 1);
  list_children(shorter, level);
  find_contexts(shorter, level);
  sort_ranges(shorter, level);
  return level;
}

}  // namespace hashgram::compact
