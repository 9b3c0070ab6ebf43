#pragma once

#include "model/layout.hpp"
#include "platform/cpu.hpp"
#include "platform/pipeline.hpp"
#include "table/reader.hpp"

namespace hashgram {

// The table as a Layout for the kernel. The high half of a cursor locates the children of the
// n-gram's segment, and the low half is its node.
class TableLayout {
  // A route packs what a first probe needs from a segment into these four 32-bit fields.
  enum Field : std::uint8_t {
    kFirstBucket,  // the low half
    kBuckets,
    kChildren,  // first_child << 5 | child_bits
    kPacked,    // the high half of first_bucket << 13 | seed << 5 | tag_bits
    kFields,
  };

  using Routes = std::array<Group, kFields>;

  // The first probes of one group of candidates.
  struct alignas(kCacheLine) Probes {
    std::array<const std::byte*, kGroup> bucket;
    Group key;
    Group hash;
    Group lane;    // where the bucket has the key; at least its number of lanes if it has not
    Group filter;  // the bucket's
  };

  // A group of candidates passes through four stages, at these numbers of steps after the first.
  static constexpr std::size_t kFetchDelay = 2;
  static constexpr std::size_t kCheckDelay = 6;
  static constexpr std::size_t kSettleDelay = 7;

  // For so few, it would take longer to fill and empty those stages than to probe one by one.
  static constexpr std::size_t kFewCandidates = 8;

  // What the probes of one order have in common.
  struct Order {
    unsigned lanes;
    Reuse reuse;
    std::array<std::uint8_t, kGroup + 1> value_cells;  // by lane; any cell if there is no such lane
  };

 public:
  struct Search {
    std::array<Probes, kSettleDelay + 1> probes;
    Column<std::uint32_t> segment;
    Column<Node> suffix;
    Column<std::uint32_t> waiting;  // the candidates whose keys may have overflowed
  };

  // `table` must outlive the layout.
  explicit TableLayout(const TableReader& table) : table_(table) {
    for (const Segment& segment : table_.segments()) {
      routes_.insert(routes_.end(), {static_cast<std::uint32_t>(segment.first_bucket),
                                     segment.buckets, children_of(segment),
                                     static_cast<std::uint32_t>(segment.first_bucket >> 32 << 13) |
                                         segment.seed << 5 | segment.tag_bits});
    }
    std::vector<std::uint64_t> buckets(order() + 1);
    for (const Segment& segment : table_.segments()) buckets[segment.order] += segment.buckets;
    orders_.resize(order() + 1);
    for (unsigned n = 2; n <= order(); ++n) {
      auto& [lanes, reuse, value_cells] = orders_[n];
      lanes = table_.header().lanes(n);
      reuse = should_stream(buckets[n] * sizeof(Bucket)) ? Reuse::kNone : Reuse::kLikely;
      for (unsigned lane = 0; lane < lanes; ++lane)
        value_cells[lane] = Bucket::value_cell(lane, lanes);
    }
  }

  [[nodiscard]] unsigned order() const { return table_.order(); }
  [[nodiscard]] std::uint32_t root() const { return routes_[kChildren]; }
  void unigrams(const WordId* words, std::size_t count, Values* values) const {
    const Values* stored = table_.unigrams().data();
    for (std::size_t i = 0; i < count; ++i)
      std::memcpy(values + i, stored + words[i], sizeof(Values));
  }

  using Cursor = Place;
  static Cursor cursor(WordId word) { return {0, word}; }
  template <class Simd>
  bool extend_once(unsigned /*n*/, WordId word, Cursor& cursor, Values& values) const {
    cursor = table_.extend<Simd>(cursor, word);
    if (cursor.node != kNoNode) values = table_.values(cursor);
    return cursor.node != kNoNode;
  }

  template <class Simd>
  void extend(unsigned n, std::size_t count, Candidates& candidates, Matched& level,
              Search& search) const {
    const Lookups lookups{*this, orders_[n], candidates, level, search};
    if (count <= kFewCandidates) {
      lookups.line_up(count);
      // Nothing overlaps these few misses, so frequent n-grams had better stay in the cache.
      return lookups.probe_each<Simd>(count, 0, Reuse::kLikely);
    }
    const std::size_t left = orders_[n].reuse == Reuse::kNone
                                 ? lookups.probe_all<Simd, Reuse::kNone>(count)
                                 : lookups.probe_all<Simd, Reuse::kLikely>(count);
    for (std::size_t j = 0; j < left; ++j)
      prefetch(&table_.segments()[search.segment[search.waiting[j]]].tag_bits);
    lookups.probe_each<Simd>(left, 1, orders_[n].reuse);
  }

 private:
  static std::uint32_t children_of(const Segment& segment) {
    return segment.first_child << 5 | segment.child_bits;
  }

  // The lookups of all candidates of one order.
  struct Lookups {
    const TableLayout& layout;
    const Order order;
    Candidates& candidates;
    Matched& level;
    Search& search;

    // Makes the first probe of each candidate, and returns how many are left waiting.
    //
    // A prefetch that misses the TLB holds up the processor until its page walk ends, and only the
    // hundred or two instructions behind it run meanwhile. So each step works on four groups, one
    // in each stage, and spreads the prefetches of one evenly through the arithmetic of the others.
    template <class Simd, Reuse Hint>
    [[nodiscard]] std::size_t probe_all(std::size_t count) const {
      const std::size_t groups = (count + kGroup - 1) / kGroup;
      // The last group is filled up with lookups that stay in bounds and change no result.
      std::fill_n(&candidates.position[count], kGroup, kWindow);
      std::fill_n(&candidates.high[count], kGroup, layout.root());
      std::fill_n(&candidates.low[count], kGroup, 0);
      const auto* buckets = reinterpret_cast<const std::byte*>(layout.table_.buckets().data());
      const std::uint32_t* routes = layout.routes_.data();
      std::size_t left = 0;

      const auto take_step = [&](std::size_t step, auto is_full) {
        const auto is_due = [&](std::size_t delay) { return is_full || step - delay < groups; };
        const auto first = [&](std::size_t delay) { return (step - delay) * kGroup; };
        const auto probes = [&](std::size_t delay) -> Probes& {
          return search.probes[(step - delay) % search.probes.size()];
        };
        const auto fetch = [&](std::size_t i) {
          if (is_due(kFetchDelay)) prefetch<Hint>(probes(kFetchDelay).bucket[i]);
        };
        const auto check_two = [&](std::size_t from) {
          if (!is_due(kCheckDelay)) return;
          Probes& due = probes(kCheckDelay);
#pragma GCC unroll 2
          for (std::size_t i = from; i < from + 2; ++i) {
            const auto& bucket = *reinterpret_cast<const Bucket*>(due.bucket[i]);
            due.lane[i] = check<Simd>(first(kCheckDelay) + i, bucket, due.key[i]);
            due.filter[i] = bucket.overflowed;
          }
        };
        Routes route;
        fetch(0);
        if (is_due(0)) find_routes<Simd>(first(0), routes, route);
        fetch(1);
        check_two(0);
        fetch(2);
        if (is_due(0)) hash(first(0), route, probes(0));
        fetch(3);
        check_two(2);
        fetch(4);
        if (is_due(0)) aim<Simd>(first(0), route, buckets, probes(0));
        fetch(5);
        check_two(4);
        fetch(6);
        check_two(6);
        fetch(7);
        if (is_due(kSettleDelay))
          left = settle<Simd>(first(kSettleDelay), probes(kSettleDelay), left);
      };
      for (std::size_t step = 0; step < groups + kSettleDelay; ++step) {
        for (; step >= kSettleDelay && step < groups; ++step) take_step(step, std::true_type{});
        take_step(step, std::false_type{});
      }
      while (left > 0 && search.waiting[left - 1] >= count) --left;
      return left;
    }

    [[nodiscard]] std::uint32_t segment_of(std::size_t k) const {
      const std::uint32_t children = candidates.high[k];
      return (children >> 5) + (candidates.word[k] & ~(~0U << (children & 31)));
    }

    // Makes all candidates wait for their first probe.
    void line_up(std::size_t count) const {
      for (std::uint32_t k = 0; k < count; ++k) {
        const Segment& segment = layout.table_.segments()[search.segment[k] = segment_of(k)];
        search.waiting[k] = k;
        search.suffix[k] = candidates.low[k];
        candidates.high[k] = children_of(segment);
      }
    }

    template <class Simd>
    void find_routes(std::size_t first, const std::uint32_t* routes, Routes& route) const {
      HASHGRAM_VECTOR
      for (std::size_t i = 0; i < kGroup; ++i) search.segment[first + i] = segment_of(first + i);
      Simd::gather_fields(routes, &search.segment[first], route);
    }

    [[nodiscard]] Hashing hashing(std::size_t first, const Routes& route, std::size_t i) const {
      return {route[kBuckets][i], route[kPacked][i] >> 5 & (kSeeds - 1), route[kPacked][i] & 31,
              candidates.high[first + i] & 31};
    }

    void hash(std::size_t first, const Routes& route, Probes& probes) const {
      HASHGRAM_VECTOR
      for (std::size_t i = 0, k = first; i < kGroup; ++i, ++k) {
        const Hashing segment = hashing(first, route, i);
        probes.key[i] = segment.key(candidates.low[k], candidates.word[k]);
        probes.hash[i] = segment.hash(probes.key[i]);
      }
    }

    // Finds the first buckets of a group, and moves its cursors to their start.
    template <class Simd>
    void aim(std::size_t first, const Routes& route, const std::byte* buckets,
             Probes& probes) const {
      Group shift;
      Simd::multiply_high(probes.hash, route[kBuckets], shift);
      Group offset_low;
      Group offset_high;
      HASHGRAM_VECTOR
      for (std::size_t i = 0, k = first; i < kGroup; ++i, ++k) {
        const Node suffix = search.suffix[k] = candidates.low[k];
        const Hashing segment = hashing(first, route, i);
        const std::uint32_t index = segment.wrap(segment.row(suffix) + shift[i]);
        const std::uint32_t low = route[kFirstBucket][i] + index;
        const std::uint32_t high =
            (route[kPacked][i] >> 13) + static_cast<std::uint32_t>(low < index);
        offset_low[i] = low << 6;
        offset_high[i] = high << 6 | low >> 26;
        candidates.high[k] = route[kChildren][i];
        candidates.low[k] = index << kLaneBits;
      }
      Simd::add_offsets(buckets, offset_low, offset_high, probes.bucket.data());
    }

    // Compares a key with its bucket, and returns its lane. No branch and no store's address
    // depends on the bucket's content, because later loads would then have to wait for it.
    template <class Simd>
    [[nodiscard]] unsigned check(std::size_t k, const Bucket& bucket, std::uint32_t key) const {
      const std::size_t position = candidates.position[k];
      const auto lane = static_cast<unsigned>(
          std::countr_zero(Simd::equal_lanes(bucket.cells.data(), key) | 1U << kGroup));
      const std::uint32_t* values = &bucket.cells[order.value_cells[lane]];
      level.set_values(position,
                       {std::bit_cast<float>(values[0]), std::bit_cast<float>(values[1])});
      level.length[position] += static_cast<unsigned>(lane < order.lanes);
      return lane;
    }

    // Records what a probe found. Returns 1 if its key may have overflowed into another bucket.
    [[nodiscard]] std::uint32_t record(std::size_t k, std::uint32_t lane, std::uint32_t filter,
                                       std::uint32_t hash) const {
      candidates.found[k] = static_cast<std::uint32_t>(lane < order.lanes);
      candidates.low[k] |= lane;
      return Hashing::in_filter(filter, hash) & ~candidates.found[k];
    }

    // Records what a group found, and adds to the `left` candidates that are waiting.
    template <class Simd>
    [[nodiscard]] std::size_t settle(std::size_t first, const Probes& probes,
                                     std::size_t left) const {
      Group moved;
      HASHGRAM_VECTOR
      for (std::size_t i = 0; i < kGroup; ++i)
        moved[i] = record(first + i, probes.lane[i], probes.filter[i], probes.hash[i]);
      return left +
             Simd::list_bits(Simd::equal_lanes(moved.data(), 1), first, &search.waiting[left]);
    }

    // Follows the keys of the `left` waiting candidates from `attempt` on, one attempt at a time
    // for all of them.
    template <class Simd>
    void probe_each(std::size_t left, std::uint64_t attempt, Reuse reuse) const {
      struct Probe {
        const Bucket* bucket;
        std::uint32_t key;
        std::uint32_t hash;
      };
      std::array<Probe, kInFlight> probes;
      const Segment* segments = layout.table_.segments().data();
      for (; left > 0 && attempt < kMaxAttempts; ++attempt) {
        const auto locate = [&](std::size_t j) {
          const std::uint32_t k = search.waiting[j];
          const Segment& segment = segments[search.segment[k]];
          const std::uint32_t first_key = segment.key(search.suffix[k], candidates.word[k]);
          const std::uint64_t wide = first_key + attempt * segment.attempt_step;
          // A key that overflows 32 bits was never stored. The first key takes its place, since
          // that is known to be absent.
          const std::uint32_t key = wide >> 32 == 0 ? static_cast<std::uint32_t>(wide) : first_key;
          const std::uint32_t hash = segment.hash(key);
          const std::uint32_t index = segment.bucket(segment.row(search.suffix[k]), hash);
          candidates.low[k] = index << kLaneBits;
          probes[j % kInFlight] = {&layout.table_.buckets()[segment.first_bucket + index], key,
                                   hash};
          return probes[j % kInFlight].bucket;
        };
        stream(std::exchange(left, 0), reuse, locate, [&](std::size_t j) {
          const auto [bucket, key, hash] = probes[j % kInFlight];
          const std::uint32_t k = search.waiting[left] = search.waiting[j];
          left += record(k, check<Simd>(k, *bucket, key), bucket->overflowed, hash);
        });
      }
    }
  };

  const TableReader& table_;
  std::vector<std::uint32_t> routes_;
  std::vector<Order> orders_;
};

}  // namespace hashgram
