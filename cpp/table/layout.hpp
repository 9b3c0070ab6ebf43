#pragma once

#include "model/layout.hpp"
#include "platform/pipeline.hpp"
#include "table/reader.hpp"

namespace hashgram {

// The table as a Layout for the kernel. The high half of a cursor locates the children of the
// n-gram's segment, and the low half is its node.
class TableLayout {
  // Candidates are probed in runs of up to this many. The columns of Probes then stay in the
  // first-level cache, and the buckets of one run arrive while the addresses of the next are
  // computed.
  static constexpr std::size_t kRun = 64;
  using RunColumn = std::array<std::uint32_t, kRun>;

  // A route packs what a first probe needs from a segment into these four 32-bit fields.
  enum Field : std::uint8_t {
    kFirstBucket,  // the low half
    kBuckets,
    kChildren,  // first_child << 5 | child_bits
    kPacked,    // the high half of first_bucket << 13 | seed << 5 | tag_bits
    kFields,
  };

  using Halves = std::array<std::uint32_t, 2>;
  struct Probes {
    // The bucket's offset in bytes. It is kept in halves because loops that use only 32-bit numbers
    // vectorize best.
    std::array<Halves, kRun> offset;
    RunColumn key;
    RunColumn filter_bit;
  };

 public:
  struct Search {
    std::array<Probes, 2> probes;
    Column<std::uint32_t> segment;
    Column<Node> suffix;
    Column<std::uint32_t> lane;
    Column<std::uint32_t> moved;  // whether the bucket's filter has the key's bit
    Column<std::uint32_t> waiting;
  };

  explicit TableLayout(const TableReader& table) : table_(table) {
    for (const Segment& segment : table_.segments()) {
      routes_.insert(routes_.end(), {static_cast<std::uint32_t>(segment.first_bucket),
                                     segment.buckets, segment.first_child << 5 | segment.child_bits,
                                     static_cast<std::uint32_t>(segment.first_bucket >> 32 << 13) |
                                         segment.seed << 5 | segment.tag_bits});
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
    if (table_.header().lanes(n) == kLanes) {
      extend<Simd, kLanes>(count, candidates, level, search);
    } else {
      extend<Simd, kTopLanes>(count, candidates, level, search);
    }
  }

 private:
  template <class Simd, unsigned Lanes>
  void extend(std::size_t count, Candidates& __restrict candidates, Matched& __restrict level,
              Search& __restrict search) const {
    const auto* buckets = reinterpret_cast<const std::byte*>(table_.buckets().data());
    // This prefetches the buckets of one run while it checks the run before. No more work than that
    // may come between prefetches, for the reason given in platform/pipeline.hpp.
    const auto in_runs = [&](std::size_t total, const auto& aim_run, const auto& candidate) {
      for (std::size_t first = 0; first < total + kRun; first += kRun) {
        Probes& coming = search.probes[first / kRun % 2];
        const Probes& due = search.probes[1 - first / kRun % 2];
        const std::size_t aimed = first < total ? std::min(kRun, total - first) : 0;
        if (aimed > 0) aim_run(first, aimed, coming);
        const auto bucket = [&](const Probes& probes, std::size_t i) {
          return reinterpret_cast<const Bucket*>(buckets +
                                                 std::bit_cast<std::uint64_t>(probes.offset[i]));
        };
        interleave(
            aimed, [&](std::size_t i) { prefetch(bucket(coming, i)); },
            first > 0 ? std::min(kRun, total + kRun - first) : 0,
            [&](std::size_t i) {
              check<Simd, Lanes>(candidate(first - kRun + i), *bucket(due, i), due.key[i],
                                 due.filter_bit[i], candidates, level, search);
            });
      }
    };
    in_runs(
        count,
        [&](std::size_t first, std::size_t size, Probes& probes) {
          aim<Simd>(first, size, candidates, search, probes);
        },
        [](std::size_t k) { return k; });

    // A few keys may have overflowed into other buckets. Those are gathered and tried again
    // together.
    const auto moved_on = [&](std::size_t k) {
      return static_cast<std::uint32_t>(search.lane[k] == Lanes) &
             static_cast<std::uint32_t>(search.moved[k] != 0);
    };
    std::size_t left = 0;
    for (std::size_t k = 0; k < count; ++k) candidates.found[k] = moved_on(k);
    std::fill_n(&candidates.found[count], 8, 0);
    for (std::size_t k = 0; k < count; k += 8) {
      const unsigned mask = Simd::equal_lanes(&candidates.found[k], 1);
      Simd::compress(&kIndices[k], mask, &search.waiting[left]);
      left += std::popcount(mask);
    }
    for (unsigned attempt = 1; left > 0 && attempt < kMaxAttempts; ++attempt) {
      for (std::size_t j = 0; j < left; ++j)
        prefetch(&table_.segments()[search.segment[search.waiting[j]]].tag_bits);
      in_runs(
          left,
          [&](std::size_t first, std::size_t size, Probes& probes) {
            for (std::size_t i = 0; i < size; ++i)
              aim_again(search.waiting[first + i], attempt, candidates, search, probes, i);
          },
          [&](std::size_t j) { return search.waiting[j]; });
      for (const std::uint32_t k : std::span(search.waiting.data(), std::exchange(left, 0))) {
        search.waiting[left] = k;
        left += moved_on(k);
      }
    }

    for (std::size_t k = 0; k < count; ++k) {
      candidates.found[k] = static_cast<std::uint32_t>(search.lane[k] < Lanes);
      candidates.low[k] |= search.lane[k];
    }
  }

  // Computes the first probe for a run of candidates. It works in whole vectors, so the entries
  // past the end are given segment 0, and their results are ignored.
  template <class Simd>
  void aim(std::size_t first, std::size_t size, Candidates& __restrict candidates,
           Search& __restrict search, Probes& __restrict probes) const {
    const std::size_t padded = (size + 7) & ~std::size_t{7};
    const WordId* word = &candidates.word[first];
    std::uint32_t* children = &candidates.high[first];
    std::uint32_t* node = &candidates.low[first];
    std::uint32_t* segment = &search.segment[first];
    std::uint32_t* suffix = &search.suffix[first];
    for (std::size_t i = 0; i < padded; ++i) {
      const std::uint32_t inside =
          0 - static_cast<std::uint32_t>(kIndices[i] < static_cast<std::uint32_t>(size));
      segment[i] = ((children[i] >> 5) + (word[i] & ~(~0U << (children[i] & 31)))) & inside;
    }
    std::array<std::uint32_t, kFields * kRun> route;
    for (std::size_t i = 0; i < padded; i += 8)
      Simd::gather_fields(routes_.data(), segment + i, &route[i], kRun);
    HASHGRAM_INDEPENDENT
    for (std::size_t i = 0; i < padded; ++i) {
      const std::uint32_t packed = route[kPacked * kRun + i];
      const Hashing hashing{route[kBuckets * kRun + i], packed >> 5 & (kSeeds - 1), packed & 31,
                            children[i] & 31};
      const std::uint32_t hash = hashing.hash(probes.key[i] = hashing.key(node[i], word[i]));
      const std::uint32_t index = hashing.bucket(hashing.row(node[i]), hash);
      probes.filter_bit[i] = Hashing::filter_bit(hash);
      const std::uint32_t low = route[kFirstBucket * kRun + i] + index;
      const std::uint32_t high = (packed >> 13) + static_cast<std::uint32_t>(low < index);
      probes.offset[i][0] = low << 6;
      probes.offset[i][1] = high << 6 | low >> 26;
      suffix[i] = node[i];
      children[i] = route[kChildren * kRun + i];
      node[i] = index << kLaneBits;
    }
  }

  void aim_again(std::uint32_t k, unsigned attempt, Candidates& candidates, const Search& search,
                 Probes& probes, std::size_t i) const {
    const Segment& segment = table_.segments()[search.segment[k]];
    const std::uint32_t first_key = segment.key(search.suffix[k], candidates.word[k]);
    const std::uint64_t key = first_key + std::uint64_t{attempt} * segment.attempt_step;
    // A key that overflows 32 bits was never stored. The first key takes its place, since that is
    // known to be absent.
    const std::uint32_t hash =
        segment.hash(probes.key[i] = key >> 32 == 0 ? static_cast<std::uint32_t>(key) : first_key);
    const std::uint32_t index = segment.bucket(segment.row(search.suffix[k]), hash);
    probes.filter_bit[i] = Hashing::filter_bit(hash);
    probes.offset[i] = std::bit_cast<Halves>((segment.first_bucket + index) * sizeof(Bucket));
    candidates.low[k] = index << kLaneBits;
  }

  // Compares a key with its bucket. No branch and no store's address depends on the bucket's
  // content, because later loads would then have to wait for it.
  template <class Simd, unsigned Lanes>
  static void check(std::size_t k, const Bucket& bucket, std::uint32_t key,
                    std::uint32_t filter_bit, const Candidates& candidates, Matched& level,
                    Search& search) {
    static constexpr auto kValueCells = [] {
      std::array<std::uint8_t, Lanes + 1> cells{};
      for (unsigned lane = 0; lane < Lanes; ++lane) cells[lane] = Bucket::value_cell(lane, Lanes);
      return cells;
    }();
    const std::size_t position = candidates.position[k];
    const unsigned lane =
        std::countr_zero(Simd::equal_lanes(bucket.cells.data(), key) | 1U << Lanes);
    std::memcpy(&level.values[position], &bucket.cells[kValueCells[lane]], sizeof(Values));
    level.length[position] += static_cast<unsigned>(lane < Lanes);
    search.lane[k] = lane;
    search.moved[k] = filter_bit & bucket.overflowed;
  }

  TableReader table_;
  std::vector<std::uint32_t> routes_;
};

}  // namespace hashgram
