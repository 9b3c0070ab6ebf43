// This is induced sorting (Nong, Zhang and Chan, 2009), with a first stage that threads can share.
//
// A suffix is *rising* if it is smaller than the next one, and *falling* otherwise. A *valley* is a
// rising suffix after a falling one; the paper calls it LMS. About a third of all suffixes are
// valleys, and their order gives that of all the others.
//
// The valleys are sorted by their first few symbols, which settles most of them. Those that are
// still tied lie in repeated text. They are sorted as the suffixes of a shorter text, which has one
// symbol for each of them.
#include "index/suffix_sort.hpp"

#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "index/key_sort.hpp"
#include "platform/memory.hpp"
#include "platform/parallel.hpp"

namespace hashgram::index {
namespace {

constexpr std::uint32_t kFlag = std::uint32_t{1} << 31;
constexpr std::uint64_t kTiedItem = std::uint64_t{1} << 63;
constexpr std::uint32_t kScanBlock = 1 << 12;
constexpr std::uint32_t kPolledSteps = 1 << 20;
constexpr std::uint32_t kValleysInTask = 1 << 14;
constexpr unsigned kLeastRounds = 4;  // of sorting by keys, before a tie is left to the recursion
constexpr std::uint32_t kAhead = 64;  // how far a loop prefetches

// Calls step(0) ... step(count - 1) in order, and lets the user interrupt.
template <class Step>
void in_turn(std::uint32_t count, Step step) {
  for (std::uint32_t first = 0; first < count; first += kPolledSteps) {
    poll_interrupt();
    for (std::uint32_t i = first, end = std::min(count, first + kPolledSteps); i < end; ++i)
      step(i);
  }
}

// A set of positions, which can tell how many of them come before one.
class PositionSet {
 public:
  explicit PositionSet(std::uint32_t limit) : words_(limit / 32 + 1) {}

  // Threads may add at the same time.
  void add(std::uint32_t position) const {
    __atomic_fetch_or(&words_[position / 32].bits, 1U << position % 32, __ATOMIC_RELAXED);
  }
  // Call this after the last add(). Returns the size of the set.
  std::uint32_t count() {
    std::uint32_t total = 0;
    for (Word& word : words_) word.before = std::exchange(total, total + std::popcount(word.bits));
    return total;
  }
  void expect(std::uint32_t position) const { prefetch(&words_[position / 32]); }
  [[nodiscard]] bool has(std::uint32_t position) const {
    return (words_[position / 32].bits >> position % 32 & 1) != 0;
  }
  [[nodiscard]] std::uint32_t rank(std::uint32_t position) const {
    const Word word = words_[position / 32];
    return word.before + std::popcount(word.bits & ~(~0U << position % 32));
  }
  void list(std::uint32_t* out) const {
    for (std::uint32_t i = 0; i < words_.size(); ++i) {
      for (std::uint32_t bits = words_[i].bits; bits != 0; bits &= bits - 1)
        *out++ = 32 * i + std::countr_zero(bits);
    }
  }

 private:
  struct Word {
    std::uint32_t bits, before;
  };
  PagedArray<Word> words_;
};

template <class Symbol>
class SuffixSorter {
 public:
  SuffixSorter(std::span<const Symbol> text, std::uint32_t alphabet, std::uint32_t* order,
               unsigned threads)
      : text_(text.data()),
        size_(text.size()),
        alphabet_(alphabet),
        threads_(threads),
        symbol_bits_(std::bit_width(alphabet | 1)),
        position_bits_(std::bit_width(size_)),
        key_symbols_(std::clamp((63 - position_bits_) / symbol_bits_, 1U, 4U)),
        order_(order),
        items_(reinterpret_cast<std::uint64_t*>(order)) {}

  void run() {
    deal_valleys();
    PositionSet tied(size_);
    sort_valleys(tied);
    settle_ties(tied);
    induce();
  }

 private:
  // Items whose suffixes are known to start with the same symbols.
  struct Group {
    std::uint32_t first, size;
  };

  // An item has a valley's position, and above that a key: the next symbols after the first
  // `depth`.
  [[nodiscard]] std::uint64_t item(std::uint32_t position, std::uint32_t depth) const {
    std::uint64_t key = 0;
    for (std::size_t at = position + depth, end = at + key_symbols_; at < end; ++at)
      key = key << symbol_bits_ | (at < size_ ? text_[at] : 0);
    return key << position_bits_ | position;
  }
  [[nodiscard]] std::uint32_t position_of(std::uint64_t item) const {
    return item & ~(~std::uint64_t{0} << position_bits_);
  }

  // Visits the valleys in one of some equal parts of the text.
  template <class Visit>
  void for_each_valley(std::size_t part, std::size_t parts, const Visit& visit) const {
    const std::uint32_t begin = std::max<std::size_t>(size_ * part / parts, 1);
    std::uint32_t end = size_ * (part + 1) / parts;
    if (begin >= end) return;
    const Symbol last = text_[end - 1];
    const Symbol* other =
        std::find_if(text_ + end, text_ + size_, [&](Symbol s) { return s != last; });
    std::uint32_t rises = other != text_ + size_ && *other > last;
    std::array<std::uint32_t, kScanBlock> found;
    while (end > begin) {
      std::uint32_t count = 0;
      for (const std::uint32_t stop = end - std::min(end - begin, kScanBlock); end > stop; --end) {
        const std::uint32_t rises_before = text_[end - 2] < text_[end - 1] + rises;
        found[count] = end - 1;
        count += rises & ~rises_before;
        rises = rises_before;
      }
      for (const std::uint32_t position : std::span(found.data(), count)) visit(position);
      poll_interrupt();
    }
  }

  // Makes an item of each valley, and puts the items in order of their first symbols.
  void deal_valleys() {
    const std::size_t parts = std::clamp<std::size_t>(size_ / alphabet_ / 64, 1, threads_);
    std::vector<Array<std::uint32_t>> symbols(parts), valleys(parts);
    parallel_for(parts, threads_, [&](std::size_t part) {
      symbols[part].assign(alphabet_, 0);
      valleys[part].assign(alphabet_, 0);
      const Symbol* first = text_ + size_ * part / parts;
      in_turn(text_ + size_ * (part + 1) / parts - first,
              [&, counts = symbols[part].data()](std::uint32_t i) { ++counts[first[i]]; });
      for_each_valley(part, parts, [&](std::uint32_t at) { ++valleys[part][text_[at]]; });
    });
    ends_ = std::move(symbols[0]);
    for (std::uint32_t symbol = 0, total = 0; symbol < alphabet_; ++symbol) {
      for (std::size_t part = 1; part < parts; ++part) total += symbols[part][symbol];
      ends_[symbol] = total += ends_[symbol];
      for (auto& counts : valleys)
        counts[symbol] = std::exchange(valleys_, valleys_ + counts[symbol]);
    }
    parallel_for(parts, threads_, [&](std::size_t part) {
      for_each_valley(part, parts,
                      [&](std::uint32_t at) { items_[valleys[part][text_[at]]++] = item(at, 1); });
    });
    valley_ends_ = std::move(valleys.back());
  }

  // Sorts the items, and marks each one that is still tied with the one before it. All such valleys
  // are added to `tied`, and so is the valley that follows each of them in the text.
  void sort_valleys(const PositionSet& tied) const {
    std::vector<std::uint32_t> cuts{0};
    for (std::uint32_t symbol = 0, before = 0; symbol < alphabet_; ++symbol) {
      if (valley_ends_[symbol] - before < kValleysInTask && symbol + 1 < alphabet_) continue;
      cuts.push_back(symbol + 1);
      before = valley_ends_[symbol];
    }
    std::vector sorters(threads_, KeySorter(position_bits_, key_symbols_ * symbol_bits_));
    parallel_for(cuts.size() - 1, threads_, [&](std::size_t task, unsigned worker) {
      Array<Group> groups, smaller;
      for (std::uint32_t symbol = cuts[task]; symbol < cuts[task + 1]; ++symbol) {
        const std::uint32_t first = symbol == 0 ? 0 : valley_ends_[symbol - 1];
        if (valley_ends_[symbol] - first > 1)
          groups.push_back({first, valley_ends_[symbol] - first});
      }
      for (std::uint32_t round = 1; !groups.empty(); ++round) {
        const std::uint32_t depth = 1 + round * key_symbols_;
        for (const Group group : groups) split(group, sorters[worker], smaller);
        std::swap(groups, smaller);
        smaller.clear();
        if (round >= kLeastRounds && std::has_single_bit(round)) leave_ties(groups, depth, tied);
        load_keys(groups, depth);
        poll_interrupt();
      }
    });
  }

  // Sorts a group by its keys, and appends each run of equal keys to `runs`.
  void split(Group group, KeySorter& sorter, Array<Group>& runs) const {
    const std::span items(items_ + group.first, group.size);
    sorter.sort(items);
    const std::size_t before = runs.size();
    runs.resize(before + group.size / 2 + 1);
    Group* out = &runs[before];
    std::uint32_t start = 0;
    for (std::uint32_t i = 1; i < group.size; ++i) {
      const bool differs = (items[i] ^ items[i - 1]) >> position_bits_ != 0;
      *out = {group.first + start, i - start};
      out += differs & (i - start > 1);
      start = differs ? i : start;
    }
    *out = {group.first + start, group.size - start};
    runs.resize(out - runs.data() + (out->size > 1 ? 1 : 0));
  }

  // Calls visit(item) for each item of the groups, some time after expect(its position).
  template <class Expect, class Visit>
  void for_each_item(std::span<const Group> groups, const Expect& expect,
                     const Visit& visit) const {
    std::array<std::uint64_t*, kAhead> waiting;
    std::size_t count = 0;
    for (const Group group : groups) {
      for (std::uint64_t& each : std::span(items_ + group.first, group.size)) {
        expect(position_of(each));
        if (count >= kAhead) visit(*waiting[count % kAhead]);
        waiting[count++ % kAhead] = &each;
      }
    }
    for (std::size_t i = 0; i < std::min<std::size_t>(count, kAhead); ++i) visit(*waiting[i]);
  }

  void load_keys(std::span<const Group> groups, std::uint32_t depth) const {
    for_each_item(
        groups, [&](std::uint32_t position) { prefetch(text_ + position + depth); },
        [&](std::uint64_t& each) { each = item(position_of(each), depth); });
  }

  // How far it is from a valley to the next, or 0 if the first `depth` symbols do not tell.
  [[nodiscard]] std::uint32_t to_next_valley(std::uint32_t position, std::uint32_t depth) const {
    const Symbol* symbols = text_ + position;
    for (std::uint32_t i = 1, fall = 0; i < std::min(depth, size_ - position); ++i) {
      if (symbols[i] > symbols[i - 1] && fall > 0) return fall;
      if (symbols[i] < symbols[i - 1]) fall = i;
    }
    return 0;
  }

  // Takes out the groups whose order is known to be that of their next valleys.
  void leave_ties(Array<Group>& groups, std::uint32_t depth, const PositionSet& tied) const {
    Array<Group> left, kept;
    for (const Group group : groups) {
      const std::uint64_t step = to_next_valley(position_of(items_[group.first]), depth);
      (step == 0 ? kept : left).push_back(group);
      for (std::uint32_t i = 0; i < group.size; ++i) {
        std::uint64_t& each = items_[group.first + i];
        each = (step > 0 && i > 0 ? kTiedItem : 0) | step << position_bits_ | position_of(each);
      }
    }
    for_each_item(
        left, [&](std::uint32_t position) { tied.expect(position); },
        [&](std::uint64_t each) {
          tied.add(position_of(each));
          tied.add(position_of(each) + ((each & ~kTiedItem) >> position_bits_));
        });
    groups = std::move(kept);
  }

  // Replaces the items with their positions, and puts the tied ones in order.
  void settle_ties(PositionSet& tied) {
    in_turn(valleys_, [&](std::uint32_t i) {
      const auto each = load_unaligned<std::uint64_t>(items_ + i);
      order_[i] = position_of(each) | ((each & kTiedItem) != 0 ? kFlag : 0);
    });
    const std::span shorter(&order_[valleys_], tied.count());
    if (shorter.empty()) return;
    std::uint32_t names = 0;
    in_turn(valleys_, [&](std::uint32_t i) {
      tied.expect(order_[std::min(i + kAhead, valleys_ - 1)] & ~kFlag);
      const std::uint32_t position = order_[i] & ~kFlag;
      if (!tied.has(position)) return;
      names += order_[i] == position ? 1 : 0;
      shorter[tied.rank(position)] = names - 1;
      order_[i] = kFlag;
    });
    const PagedArray<std::uint32_t> ranked(shorter.size());
    sort_suffixes<std::uint32_t>(shorter, names, ranked.data(), threads_);
    tied.list(shorter.data());
    in_turn(valleys_, [&, next = ranked.data()](std::uint32_t i) mutable {
      if (order_[i] == kFlag) order_[i] = shorter[*next++];
    });
  }

  // Puts each falling suffix in place from the one after it, and then each rising suffix. An entry
  // has kFlag if the suffix before it is not for the present pass to place.
  void induce() {
    std::uint32_t* const order = order_;
    const Symbol* const text = text_;
    for (std::uint32_t symbol = alphabet_; symbol-- > 0;) {
      const std::uint32_t first = symbol == 0 ? 0 : valley_ends_[symbol - 1];
      std::uint32_t* moved =
          std::copy_backward(order + first, order + valley_ends_[symbol], order + ends_[symbol]);
      std::fill(order + (valley_ends_[symbol] = symbol == 0 ? 0 : ends_[symbol - 1]), moved, 0);
    }
    const auto expect = [=](std::uint32_t entry) {
      prefetch(text + (entry < kFlag ? entry : 0) - 1);
    };

    const auto place_falling = [=, next = valley_ends_.data()](std::uint32_t at) {
      order[next[text[at]]++] = at | (text[at - (at > 0)] < text[at] ? kFlag : 0);
    };
    place_falling(size_ - 1);
    in_turn(size_, [=, last = size_ - 1](std::uint32_t i) {
      expect(order[std::min(i + kAhead, last)]);
      const std::uint32_t entry = order[i];
      order[i] = entry ^ kFlag;
      if (static_cast<std::int32_t>(entry) > 0) place_falling(entry - 1);
    });

    in_turn(size_, [=, last = size_ - 1, next = ends_.data()](std::uint32_t step) {
      const std::uint32_t i = last - step;
      expect(order[i - std::min(i, kAhead)]);
      const std::uint32_t entry = order[i];
      order[i] = entry & ~kFlag;
      if (static_cast<std::int32_t>(entry) <= 0) return;
      const std::uint32_t at = entry - 1;
      order[--next[text[at]]] = at | (text[at - (at > 0)] > text[at] ? kFlag : 0);
    });
  }

  const Symbol* text_;
  std::uint32_t size_, alphabet_;
  unsigned threads_, symbol_bits_, position_bits_, key_symbols_;
  std::uint32_t* order_;
  std::uint64_t* items_;  // in the memory of `order_`: at most every second suffix is a valley
  std::uint32_t valleys_ = 0;
  // For each symbol, how many suffixes, and how many valleys, start with it or with a smaller one.
  Array<std::uint32_t> ends_, valley_ends_;
};

}  // namespace

template <class Symbol>
void sort_suffixes(std::span<const Symbol> text, std::uint32_t alphabet, std::uint32_t* order,
                   unsigned threads) {
  if (!text.empty()) SuffixSorter<Symbol>(text, alphabet, order, threads).run();
}

template void sort_suffixes(std::span<const std::uint16_t>, std::uint32_t, std::uint32_t*,
                            unsigned);
template void sort_suffixes(std::span<const std::uint32_t>, std::uint32_t, std::uint32_t*,
                            unsigned);

}  // namespace hashgram::index
