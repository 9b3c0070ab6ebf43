#pragma once

#include "model/layout.hpp"
#include "platform/cpu.hpp"
#include "platform/pipeline.hpp"
#include "platform/reuse_trial.hpp"
#include "table/reader.hpp"

namespace hashgram {

// The table as a Layout for the kernel. The high half of a cursor locates the children of the
// n-gram's segment, and the low half is its node.
class TableLayout {
  // A route packs what a first probe needs from a segment into these four 32-bit fields.
  enum Field : std::uint8_t {
    kFirstBucket,
    kBuckets,
    kChildren,  // first_child << 5 | child_bits
    kPacked,    // seed << 8 | tag_bits
    kFields,
  };

  static constexpr std::uint32_t kRouteBytes = kFields * sizeof(std::uint32_t);
  using Routes = std::array<Group, kFields>;

  // A group of candidates passes through four stages, at these distances behind the first. A bucket
  // is read 96 lookups after its prefetch, which covers the slowest memory on the fastest core. A
  // distance that is too long costs nothing, while those lines fit in the first-level cache.
  static constexpr std::size_t kFetchDelay = 2 * kGroup;
  static constexpr std::size_t kCheckDelay = 14 * kGroup;
  static constexpr std::size_t kSettleDelay = 15 * kGroup;
  static constexpr std::size_t kRing = kSettleDelay + kGroup;

  // For so few, it would take longer to fill and empty those stages than to probe one by one.
  static constexpr std::size_t kFewCandidates = 8;

  // A probe that fails reads its values from here, which makes the bucket's filter its backoff.
  static constexpr unsigned kNoCell = 14;

  // What the probes of one order have in common.
  struct Order {
    unsigned lanes;
    std::size_t bytes;
    std::array<std::uint8_t, 256> value_cells;  // by the mask of the cells that equal the key
  };

 public:
  struct alignas(kCacheLine) Search {
    // The first probes that are under way, by candidate modulo kRing.
    std::array<const void*, kRing> bucket;
    std::array<Values, kRing> values;
    std::array<std::uint32_t, kRing> key;
    std::array<std::uint32_t, kRing> hash;
    std::array<std::uint32_t, kRing> cell;

    Column<std::uint32_t> route;  // the index of the segment, times kRouteBytes
    Column<Node> suffix;
    Column<std::uint32_t> waiting;  // the candidates whose keys may have overflowed
  };

  // `table` must outlive the layout.
  explicit TableLayout(const TableReader& table) : table_(table) {
    for (const Segment& segment : table_.segments()) {
      routes_.insert(routes_.end(),
                     {static_cast<std::uint32_t>(segment.first_bucket), segment.buckets,
                      children_of(segment), segment.seed << 8 | segment.tag_bits});
    }
    std::vector<std::uint64_t> buckets(order() + 1);
    for (const Segment& segment : table_.segments()) buckets[segment.order] += segment.buckets;
    orders_.resize(order() + 1);
    for (unsigned n = 2; n <= order(); ++n) {
      auto& [lanes, bytes, value_cells] = orders_[n];
      lanes = table_.header().lanes(n);
      bytes = buckets[n] * sizeof(Bucket);
      for (unsigned mask = 0; mask < value_cells.size(); ++mask) {
        const unsigned lane = std::countr_zero(mask);
        value_cells[mask] = lane < lanes ? Bucket::value_cell(lane, lanes) : kNoCell;
      }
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
  // A bucket's first lane usually has the most frequent of its n-grams.
  [[nodiscard]] Cursor expect(unsigned /*n*/, WordId word, Cursor cursor) const {
    const Place first = table_.first_place(cursor, word);
    prefetch(&table_.buckets()[table_.bucket_index(first)]);
    return first;
  }

  template <class Simd>
  void extend(unsigned n, std::size_t count, Candidates& candidates, Found& found,
              Search& search) const {
    const Lookups lookups{*this, orders_[n], candidates, found, search};
    // Routes number the buckets in 32 bits, so they cannot reach beyond 256 GiB.
    if (count <= kFewCandidates || table_.buckets().size() >> 32 != 0) {
      lookups.line_up(count);
      return lookups.probe_each<Simd>(count, 0);
    }
    std::size_t left = 0;
    trial_.run(orders_[n].bytes, count,
               [&]<class Hint>(Hint) { left = lookups.probe_all<Simd, Hint::value>(count); });
    for (std::size_t j = 0; j < left; ++j) {
      const Segment& segment = table_.segments()[search.route[search.waiting[j]] / kRouteBytes];
      prefetch(&segment.buckets);
      prefetch(&segment.attempt_step);
    }
    lookups.probe_each<Simd>(left, 1);
  }

  // Gives the high half of the cursor of any n-gram in a segment.
  static std::uint32_t children_of(const Segment& segment) {
    return segment.first_child << 5 | segment.child_bits;
  }

 private:
  // The lookups of all candidates of one order.
  struct Lookups {
    const TableLayout& layout;
    const Order& order;
    Candidates& candidates;
    Found& found;
    Search& search;

    // Makes the first probe of each candidate, and returns how many are left waiting.
    //
    // A prefetch that misses the TLB holds up the processor until its page walk ends, and only the
    // hundred or two instructions behind it run meanwhile. So each step works on four groups, one
    // in each stage, and spreads the prefetches of one evenly through the arithmetic of the others.
    template <class Simd, Reuse Hint>
    [[nodiscard]] std::size_t probe_all(std::size_t count) const {
      const std::size_t end = round_up(count, kGroup);
      // The last group is filled up with lookups that stay in bounds and change no result.
      std::fill_n(&candidates.high[count], kGroup, layout.root());
      std::fill_n(&candidates.low[count], kGroup, 0);
      const Bucket* buckets = layout.table_.buckets().data();
      const std::uint32_t* routes = layout.routes_.data();
      const unsigned lanes = order.lanes;
      const std::uint8_t* value_cells = order.value_cells.data();
      std::size_t left = 0;

      const auto take_step = [&](std::size_t first, auto is_full) {
        const auto is_due = [&](std::size_t delay) { return is_full || first - delay < end; };
        const std::size_t fetched = (first - kFetchDelay) % kRing;
        const std::size_t checked = (first - kCheckDelay) % kRing;
        const auto fetch = [&](std::size_t i) {
          if (is_due(kFetchDelay)) prefetch<Hint>(search.bucket[fetched + i]);
        };
        // No branch and no store's address depends on a bucket's content, because later loads would
        // then have to wait for it.
        const auto check_two = [&](std::size_t from) {
          if (!is_due(kCheckDelay)) return;
#pragma GCC unroll 2
          for (std::size_t i = from; i < from + 2; ++i) {
            const auto* cells = static_cast<const std::uint32_t*>(search.bucket[checked + i]);
            const std::size_t cell = value_cells[Simd::equal_lanes(cells, search.key[checked + i])];
            search.cell[checked + i] = cell;
            std::memcpy(&search.values[checked + i], cells + cell, sizeof(Values));
          }
        };
        Routes route;
        Group hashes;
        fetch(0);
        if (is_due(0)) find_routes<Simd>(first, routes, route);
        fetch(1);
        check_two(0);
        fetch(2);
        if (is_due(0)) hash(first, route, hashes);
        fetch(3);
        check_two(2);
        fetch(4);
        if (is_due(0)) aim<Simd>(first, route, hashes, buckets);
        fetch(5);
        check_two(4);
        fetch(6);
        check_two(6);
        fetch(7);
        if (is_due(kSettleDelay)) left = settle<Simd>(first - kSettleDelay, lanes, left);
      };
      for (std::size_t first = 0; first < end + kSettleDelay; first += kGroup) {
        for (; first >= kSettleDelay && first < end; first += kGroup)
          take_step(first, std::true_type{});
        // With few candidates, all have been fetched before the first is due to be checked.
        if (first >= end + kFetchDelay) first = std::max(first, kCheckDelay);
        take_step(first, std::false_type{});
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
        const Segment& segment = layout.table_.segments()[segment_of(k)];
        search.route[k] = segment_of(k) * kRouteBytes;
        search.waiting[k] = k;
        search.suffix[k] = candidates.low[k];
        candidates.high[k] = children_of(segment);
      }
    }

    template <class Simd>
    void find_routes(std::size_t first, const std::uint32_t* routes, Routes& route) const {
      HASHGRAM_VECTOR
      for (std::size_t i = 0; i < kGroup; ++i)
        search.route[first + i] = segment_of(first + i) * kRouteBytes;
      Simd::gather_fields(routes, &search.route[first], route);
    }

    [[nodiscard]] Hashing hashing(std::size_t first, const Routes& route, std::size_t i) const {
      return {route[kBuckets][i], route[kPacked][i] >> 8, route[kPacked][i] & 31,
              candidates.high[first + i] & 31};
    }

    void hash(std::size_t first, const Routes& route, Group& hashes) const {
      HASHGRAM_VECTOR
      for (std::size_t i = 0, k = first; i < kGroup; ++i, ++k) {
        const Hashing segment = hashing(first, route, i);
        const std::uint32_t key = segment.key(candidates.low[k], candidates.word[k]);
        search.key[first % kRing + i] = key;
        search.hash[first % kRing + i] = hashes[i] = segment.hash(key);
      }
    }

    // Finds the first buckets of a group, and moves its cursors to their start.
    template <class Simd>
    void aim(std::size_t first, const Routes& route, const Group& hashes,
             const Bucket* buckets) const {
      Group shift;
      Simd::multiply_high(hashes, route[kBuckets], shift);
      Group lines;
      HASHGRAM_VECTOR
      for (std::size_t i = 0, k = first; i < kGroup; ++i, ++k) {
        const Node suffix = search.suffix[k] = candidates.low[k];
        const Hashing segment = hashing(first, route, i);
        const std::uint32_t index = segment.wrap(segment.row(suffix) + shift[i]);
        lines[i] = route[kFirstBucket][i] + index;
        candidates.high[k] = route[kChildren][i];
        candidates.low[k] = index << kLaneBits;
      }
      Simd::find_lines(buckets, lines, &search.bucket[first % kRing]);
    }

    // Completes a probe that has copied its values from `cell`. Returns 1 if it failed, but its key
    // may have overflowed into another bucket.
    [[nodiscard]] std::uint32_t record(std::size_t k, unsigned lanes, std::uint32_t cell,
                                       std::uint32_t hash) const {
      const std::uint32_t failed = 0 - static_cast<std::uint32_t>(cell == kNoCell);
      found.log10[k] |= failed;
      candidates.low[k] |= (cell - lanes) >> static_cast<unsigned>(lanes == kLanes);
      return Hashing::in_filter(found.backoff[k] & failed, hash);
    }

    // Records what a group found, and adds to the `left` candidates that are waiting.
    template <class Simd>
    [[nodiscard]] std::size_t settle(std::size_t first, unsigned lanes, std::size_t left) const {
      Group moved;
      const std::size_t at = first % kRing;
      Simd::unzip(&search.values[at], &found.log10[first], &found.backoff[first]);
      HASHGRAM_VECTOR
      for (std::size_t i = 0; i < kGroup; ++i)
        moved[i] = record(first + i, lanes, search.cell[at + i], search.hash[at + i]);
      return left +
             Simd::list_bits(Simd::equal_lanes(moved.data(), 1), first, &search.waiting[left]);
    }

    // Follows the keys of the `left` waiting candidates from `attempt` on, one attempt at a time
    // for all of them.
    template <class Simd>
    void probe_each(std::size_t left, std::uint64_t attempt) const {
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
          const Segment& segment = segments[search.route[k] / kRouteBytes];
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
        pipeline(std::exchange(left, 0), locate, [&](std::size_t j) {
          const auto [bucket, key, hash] = probes[j % kInFlight];
          const std::uint32_t k = search.waiting[left] = search.waiting[j];
          const auto* cells = reinterpret_cast<const std::uint32_t*>(bucket);
          const unsigned cell = order.value_cells[Simd::equal_lanes(cells, key)];
          found.log10[k] = cells[cell];
          found.backoff[k] = cells[cell + 1];
          left += record(k, order.lanes, cell, hash);
        });
      }
    }
  };

  const TableReader& table_;
  std::vector<std::uint32_t> routes_;
  std::vector<Order> orders_;
  ReuseTrial trial_;
};

}  // namespace hashgram
