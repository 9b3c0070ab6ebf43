#include "corpus/word_sieve.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>

#include "corpus/channels.hpp"
#include "platform/parallel.hpp"
#include "vocab/normalizing_word_map.hpp"

namespace hashgram {
namespace {

// Each division uses its own byte of a word's hash.
constexpr unsigned kMostDivisions = sizeof(std::size_t);
constexpr std::uint64_t kMostParts = 256;
constexpr std::uint64_t kPreferredPartBytes = 1 << 20;
constexpr std::uint64_t kTallyBytesPerRecordByte = 32;
constexpr std::uint64_t kLeastBytesPerSieveThread = 4 * kMostParts * RecordWriter::kChunkBytes;
constexpr std::size_t kShortSpelling = 32;

// The best words so far, each as the records of its spellings.
class Shortlist {
 public:
  explicit Shortlist(const VocabularyRule& rule) : rule_(&rule) {}

  void offer(const WordTally& tally, std::span<const RankedWord> candidates) {
    const auto spelling = [&](std::uint64_t id) {
      return id == kNoWord ? std::string_view(last_spelling_) : tally[static_cast<WordId>(id)];
    };
    const auto outranks = by_rank(spelling);
    for (const RankedWord& word : candidates) {
      const bool kept = !overflowed_ && (!last_ || outranks(word, *last_));
      const std::size_t start = records_.size();
      tally.for_each_spelling(static_cast<WordId>(word.id), [&](WordId id, std::uint64_t count) {
        const VocabularySize one{1, tally[id].size()};
        offered_ += one;
        long_text_ += one.text_bytes > kShortSpelling ? one.text_bytes : 0;
        if (!kept) return;
        held_ += one;
        append_record(records_, tally[id], count);
      });
      if (!kept) continue;
      words_.push_back({word.count, spelling(word.id), words_.size()});
      starts_.push_back(start);
    }
    offered_words_ += candidates.size();
    if (words_.size() / 3 * 2 > rule_->most_frequent || !fits()) cut();
  }

  WordTally finish(const Normalizer& normalizer) && {
    cut();
    const std::uint64_t words = std::min(offered_words_, rule_->most_frequent);
    if (words + WordTally::kSpecials > kMaxWords) {
      throw std::invalid_argument("the vocabulary would have " + std::to_string(words) +
                                  " words, but a model can have " + std::to_string(kMaxWords) +
                                  "; cap it with --max-vocabulary (vocabulary=)");
    }
    if (overflowed_) {
      // Which words are kept is not known, so this is a bound on their size.
      const std::uint64_t spellings = words + offered_.spellings - offered_words_;
      throw VocabularyTooLarge(
          {spellings, std::min(offered_.text_bytes, long_text_ + spellings * kShortSpelling)});
    }
    words_ = Array<RankedWord>();
    close_records();
    WordTally tally(normalizer);
    CountedWords counted;
    for (std::size_t first = 0, last = 0; first + 1 < starts_.size(); first = last) {
      last = std::min(first + 4096, starts_.size() - 1);
      counted.parse({&records_[starts_[first]], starts_[last] - starts_[first]});
      tally.add(counted.words(), counted.counts());
      poll_interrupt();
    }
    return tally;
  }

 private:
  [[nodiscard]] bool fits() const { return held_.numbering_bytes() <= rule_->memory; }

  // Drops all but the words that the cap allows.
  void cut() {
    close_records();
    CountedWords one;
    const auto records_of = [&](std::uint64_t id) {
      return std::string_view(&records_[starts_[id]], starts_[id + 1] - starts_[id]);
    };
    const auto spelling = [&](std::uint64_t id) {
      one.parse(records_of(id));
      return one.words()[0];
    };
    if (words_.size() > rule_->most_frequent && rule_->most_frequent > 0) {
      RankedWord* last = &words_[rule_->most_frequent - 1];
      std::nth_element(words_.begin(), last, words_.end(), by_rank(spelling));
      last_spelling_ = spelling(last->id);
      last_ = {last->count, last_spelling_, kNoWord};
      words_.resize(rule_->most_frequent);
      std::ranges::sort(words_, {}, &RankedWord::id);
      held_ = {};
      std::size_t end = 0;
      for (std::size_t id = 0; id < words_.size(); ++id) {
        const std::string_view records = records_of(std::exchange(words_[id].id, id));
        one.parse(records);
        for (std::size_t i = 0; i < one.words().count; ++i) held_ += {1, one.words()[i].size()};
        std::memmove(&records_[end], records.data(), records.size());
        starts_[id] = std::exchange(end, end + records.size());
      }
      starts_.resize(words_.size());
      starts_.push_back(end);
    }
    records_.resize(starts_.back());
    starts_.resize(words_.size());
    if (fits()) return;
    overflowed_ = true;
    words_ = Array<RankedWord>();
    records_ = Array<char>();
    starts_ = Array<std::size_t>();
    held_ = {};
  }

  // Marks the end of the last word's records, and pads them.
  void close_records() {
    starts_.push_back(records_.size());
    records_.resize(records_.size() + Words::kPadding, 0);
  }

  const VocabularyRule* rule_;
  Array<RankedWord> words_;  // their ids are indices into starts_
  Array<std::size_t> starts_;
  Array<char> records_;
  VocabularySize held_;
  // The worst word that was kept at the last cut. No word that it outranks can be kept.
  std::optional<RankedWord> last_;
  std::string last_spelling_;

  // Once the best words do not fit, the others are only measured, so that the refusal is accurate.
  bool overflowed_ = false;
  std::uint64_t offered_words_ = 0;
  VocabularySize offered_;
  std::uint64_t long_text_ = 0;
};

class Sieve {
 public:
  Sieve(Store& store, const VocabularyRule& rule, const Normalizer& normalizer)
      : store_(&store),
        rule_(&rule),
        normalizer_(&normalizer),
        threads_(static_cast<unsigned>(std::clamp<std::uint64_t>(
            rule.memory / kLeastBytesPerSieveThread, 1, std::max(rule.threads, 1U)))),
        // The shortlist may need the other two thirds, while it grows.
        tally_bytes_(rule.memory / 3 / threads_),
        shortlist_(rule) {}

  WordTally run(std::span<const Partition<char>> partitions) && {
    const auto parts = divide(partitions, 0, threads_);
    parallel_for(parts.size(), threads_, [&](std::size_t i) { sift(parts[i], 1); });
    return std::move(shortlist_).finish(*normalizer_);
  }

 private:
  std::vector<Partition<char>> divide(std::span<const Partition<char>> sources, unsigned divisions,
                                      unsigned threads) {
    std::uint64_t bytes = 0;
    for (const Partition<char> source : sources) {
      for (const Chunk& chunk : store_->chunks(source)) bytes += chunk.size;
    }
    const std::uint64_t part_bytes =
        std::min(kPreferredPartBytes, tally_bytes_ / kTallyBytesPerRecordByte + 1);
    std::vector<Partition<char>> parts(std::min(std::bit_ceil(bytes / part_bytes + 2), kMostParts));
    for (Partition<char>& part : parts) part = channels::kSiftedWords[next_part_++];

    std::vector<std::vector<RecordWriter>> writers(threads);
    for (unsigned worker = 0; worker < threads; ++worker) {
      for (const Partition<char> part : parts)
        writers[worker].emplace_back(*store_, part, Sender(0, worker));
    }
    parallel_for(sources.size(), threads, [&](std::size_t i, unsigned worker) {
      for (RecordReader reader(*store_, sources[i]); const CountedWords* counted = reader.next();)
        send(*counted, 8 * divisions, writers[worker]);
    });
    for (std::vector<RecordWriter>& own : writers) std::ranges::for_each(own, &RecordWriter::flush);
    return parts;
  }

  void send(const CountedWords& counted, unsigned shift, std::span<RecordWriter> writers) const {
    const Words words = counted.words();
    std::vector<OtherForm> forms;
    if (*normalizer_ && !is_surely_nfc(counted.records())) {
      forms = find_other_forms(
          static_cast<WordId>(words.count), [&](WordId i) { return words[i]; }, *normalizer_);
    }
    auto form = forms.begin();
    for (std::size_t i = 0; i < words.count; ++i) {
      const bool composes = form != forms.end() && form->id == i;
      const std::size_t hash =
          std::hash<std::string_view>{}(composes ? std::string_view(form++->composed) : words[i]);
      writers[hash >> shift & (writers.size() - 1)].add(words[i], counted.counts()[i]);
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): it goes at most kMostDivisions deep
  void sift(Partition<char> part, unsigned divisions) {
    std::vector<Partition<char>> smaller;
    if (!offer(part, divisions < kMostDivisions ? tally_bytes_ : UINT64_MAX)) {
      if (divisions == kMostDivisions) throw std::length_error("too many words have one hash");
      smaller = divide({&part, 1}, divisions, 1);
    }
    store_->discard(part);
    for (const Partition<char> each : smaller) sift(each, divisions + 1);
  }

  bool offer(Partition<char> part, std::uint64_t memory) {
    WordTally tally(*normalizer_);
    if (!tally.add_within(*store_, {&part, 1}, memory)) return false;
    const Array<RankedWord> candidates = tally.candidates(*rule_);
    const std::scoped_lock lock(mutex_);
    shortlist_.offer(tally, candidates);
    return true;
  }

  Store* store_;
  const VocabularyRule* rule_;
  const Normalizer* normalizer_;
  unsigned threads_;
  std::uint64_t tally_bytes_;  // for each thread
  std::atomic<std::uint32_t> next_part_{0};
  std::mutex mutex_;
  Shortlist shortlist_;
};

}  // namespace

WordTally sift_words(Store& store, std::span<const Partition<char>> partitions,
                     const VocabularyRule& rule, const Normalizer& normalizer) {
  return Sieve(store, rule, normalizer).run(partitions);
}

}  // namespace hashgram
