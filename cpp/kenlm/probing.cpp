#include "kenlm/probing.hpp"

#include <cmath>

#include "kenlm/word_map.hpp"
#include "model/layout_scorer.hpp"
#include "platform/cpu.hpp"
#include "platform/reuse_trial.hpp"

namespace hashgram::kenlm {
namespace {

// The sign bit of a stored probability is used as a flag, so the true sign has to be restored.
Values values_at(const std::byte* stored, bool has_backoff) {
  return {-std::fabs(load_unaligned<float>(stored)),
          has_backoff ? load_unaligned<float>(stored + sizeof(float)) : kNoContext};
}

// A cursor is the n-gram's key.
class ProbingLayout {
 public:
  struct Search {
    Column<const std::byte*> record;  // where each candidate's search stands
    Column<std::uint32_t> waiting;
  };

  ProbingLayout(const Header& header, PartReader& parts)
      : value_bytes_(header.structure == Structure::kRestProbing ? 12 : 8) {
    unigrams_ = parts.take(header.counts[0] + 1, value_bytes_).data();
    for (unsigned n = 2; n <= header.order(); ++n) {
      const std::size_t stride = kKeyBytes + (n == header.order() ? sizeof(float) : value_bytes_);
      tables_.emplace_back(parts.take(header.buckets(n), stride), stride);
    }
  }

  [[nodiscard]] unsigned order() const { return static_cast<unsigned>(tables_.size()) + 1; }
  static std::uint32_t root() { return 0; }
  void unigrams(const WordId* words, std::size_t count, Values* values) const {
    for (std::size_t i = 0; i < count; ++i)
      values[i] = values_at(unigrams_ + words[i] * value_bytes_, true);
  }

  template <class Simd>
  void extend(unsigned n, std::size_t count, Candidates& candidates, Found& found,
              Search& search) const {
    const ProbingTable<const std::byte> table = tables_[n - 2];
    const bool has_backoff = n < order();
    const auto key_of = [&](std::size_t k) {
      return std::uint64_t{candidates.high[k]} << 32 | candidates.low[k];
    };
    for (std::size_t k = 0; k < count; ++k) {
      const std::uint64_t key = extend_key(key_of(k), candidates.word[k]);
      candidates.high[k] = static_cast<std::uint32_t>(key >> 32);
      candidates.low[k] = static_cast<std::uint32_t>(key);
      search.record[k] = table.home(key);
    }

    const auto report = [&](std::size_t k, const std::byte* record) {
      found.set(k, table.is_filled(record), values_at(record + kKeyBytes, has_backoff));
    };
    std::size_t waiting = 0;
    std::size_t resumed = 0;
    const auto resume = [&](std::size_t k) {
      const std::byte* record = table.seek(search.record[k], key_of(k));
      record != nullptr ? report(k, record) : found.set(k, false, {});
    };
    trial_.run(table.bytes(), count, [&]<class Hint>(Hint) {
      for (std::size_t k = 0, fetched = 0; k < count;) {
        const std::size_t end = std::min(count, k + kSearchesAtOnce);
        for (; fetched < std::min(count, end + kSearchesAhead); ++fetched) {
          prefetch<Hint::value>(search.record[fetched]);
          prefetch<Hint::value>(search.record[fetched] + 63);
        }
        for (; k < end; ++k) {
          const std::byte* record = table.template skim<Simd>(search.record[k], key_of(k));
          if (table.ends_search(record, key_of(k))) [[likely]] {
            report(k, record);
            continue;
          }
          // A search that runs on would stall on lines that were not fetched, so it waits for them.
          for (std::size_t line = 1; line <= 3; ++line) prefetch(record + line * kCacheLine);
          search.record[k] = record;
          search.waiting[waiting++] = static_cast<std::uint32_t>(k);
          if (waiting - resumed > kMostWaiting) resume(search.waiting[resumed++]);
        }
      }
    });
    while (resumed < waiting) resume(search.waiting[resumed++]);
  }

  using Cursor = std::uint64_t;
  static Cursor cursor(WordId word) { return word; }
  template <class Simd>
  bool extend_once(unsigned n, WordId word, Cursor& key, Values& values) const {
    const auto& table = tables_[n - 2];
    key = extend_key(key, word);
    const std::byte* record = table.seek(table.home(key), key);
    if (!table.is_filled(record)) return false;
    values = values_at(record + kKeyBytes, n < order());
    return true;
  }
  [[nodiscard]] Cursor expect(unsigned n, WordId word, Cursor key) const {
    const std::byte* home = tables_[n - 2].home(key = extend_key(key, word));
    prefetch(home);
    prefetch(home + 31);
    return key;
  }

 private:
  // The prefetches go out in bursts, as in pipeline(). These are shorter, since each search needs
  // two lines.
  static constexpr std::size_t kSearchesAtOnce = 16;
  static constexpr std::size_t kSearchesAhead = 48;
  static constexpr std::size_t kMostWaiting = 8;

  std::size_t value_bytes_;
  const std::byte* unigrams_;
  std::vector<ProbingTable<const std::byte>> tables_;
  ReuseTrial trial_;
};

class ProbingScorer final : public LayoutScorer<ProbingLayout> {
 public:
  ProbingScorer(const Header& header, std::span<const std::byte> word_table, WordId words,
                PartReader parts)
      : LayoutScorer(header, parts),
        counts_(header.counts),
        word_map_(word_table, words,
                  header.has_word_list ? HashedWordMap::Spellings(parts.rest()) : std::nullopt) {
    counts_[0] = words;
  }

  [[nodiscard]] const WordMap& word_map() const override { return word_map_; }
  [[nodiscard]] std::vector<std::uint64_t> ngram_counts() const override { return counts_; }

 private:
  std::vector<std::uint64_t> counts_;
  HashedWordMap word_map_;
};

}  // namespace

std::unique_ptr<Scorer> open_probing(const Header& header, PartReader parts) {
  const auto version = parts.take_value<std::uint32_t>();
  const auto words = parts.take_value<WordId>();
  require(version == 0 && words >= 1 && words <= header.counts[0] + 1, "vocabulary");
  const auto word_table = parts.take(header.buckets(1), kWordRecordBytes);
  return std::make_unique<ProbingScorer>(header, word_table, words, parts);
}

}  // namespace hashgram::kenlm
