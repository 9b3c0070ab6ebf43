#include "formats/kenlm_trie.hpp"

#include <bit>
#include <cmath>
#include <string>

#include "build/importer.hpp"
#include "formats/kenlm_lexicon.hpp"
#include "platform/parallel.hpp"
#include "query/table_scorer.hpp"

namespace hashgram::kenlm {
namespace {

constexpr std::size_t kUnigramBytes = 16;

unsigned bits_for(std::uint64_t value) { return std::bit_width(value); }

// The records of one order above the first, packed bit to bit.
struct PackedLevel {
  const std::byte* records = nullptr;
  std::uint64_t count = 0;
  unsigned word_bits = 0;
  unsigned probability_bits = 0;
  unsigned backoff_bits = 0;  // 0 at the highest order
  unsigned next_bits = 0;
  const std::byte* probabilities = nullptr;  // the quantiser's tables, if there is one
  const std::byte* backoffs = nullptr;
  std::span<const std::byte> pointers;  // where each value of a pointer's high bits begins

  [[nodiscard]] unsigned width() const {
    return word_bits + probability_bits + backoff_bits + next_bits;
  }
  [[nodiscard]] std::uint64_t field(std::uint64_t record, unsigned offset, unsigned bits) const {
    const std::uint64_t at = record * width() + offset;
    return load_unaligned<std::uint64_t>(records + at / 8) >> at % 8 & ~(~std::uint64_t{0} << bits);
  }

  [[nodiscard]] Values values(std::uint64_t record) const {
    if (probabilities == nullptr) {
      return {
          std::bit_cast<float>(static_cast<std::uint32_t>(field(record, word_bits, 31)) | 1U << 31),
          std::bit_cast<float>(
              static_cast<std::uint32_t>(field(record, word_bits + 31, backoff_bits)))};
    }
    return {load_unaligned<float>(probabilities + sizeof(float) * field(record,
                                                                        word_bits + backoff_bits,
                                                                        probability_bits)),
            backoff_bits == 0
                ? 0
                : load_unaligned<float>(backoffs +
                                        sizeof(float) * field(record, word_bits, backoff_bits))};
  }

  // `high` is the high bits for an earlier record, and is moved on to this one's.
  [[nodiscard]] std::uint64_t next(std::uint64_t record, std::uint64_t& high) const {
    while ((high + 1) * 8 < pointers.size() &&
           load_unaligned<std::uint64_t>(&pointers[(high + 1) * 8]) <= record)
      ++high;
    return (high << next_bits) + field(record, width() - next_bits, next_bits);
  }
};

// The number of a pointer's high bits that the file keeps in an array.
unsigned array_bits(std::uint64_t records, std::uint64_t targets, unsigned limit) {
  const unsigned all = bits_for(targets);
  const auto cost = [&](unsigned k) {
    return static_cast<std::int64_t>(64 * (targets >> (all - k)) - k * (records + 1));
  };
  unsigned best = 0;
  for (unsigned k = 1; k <= std::min(all, limit); ++k) best = cost(k) < cost(best) ? k : best;
  return best;
}

class TrieFile {
 public:
  TrieFile(const Header& header, PartReader parts) : levels_(header.order() + 1) {
    const std::uint64_t words = header.counts[0];
    require(parts.take_value<std::uint64_t>() == words - 1, "vocabulary");
    const auto hashes = parts.take(words, 8);
    word_table_.assign(2 * words * kWordRecordBytes, {});
    for (WordId id = 1; id < words; ++id) {
      const auto hash = load_unaligned<std::uint64_t>(&hashes[std::size_t{id - 1} * 8]);
      require(id == 1 || hash > load_unaligned<std::uint64_t>(&hashes[std::size_t{id - 2} * 8]),
              "vocabulary");
      enter_word(word_table_, hash, id);
    }
    for (unsigned n = 2; n <= header.order(); ++n) {
      levels_[n] = {.count = header.counts[n - 1],
                    .word_bits = bits_for(words),
                    .probability_bits = 31,
                    .backoff_bits = n < header.order() ? 32U : 0U,
                    .pointers = {}};
    }
    if (header.layout == Layout::kQuantisedTrie || header.layout == Layout::kQuantisedArrayTrie)
      read_quantiser(parts);
    unigrams_ = parts.take(words + 2, kUnigramBytes).data();
    for (unsigned n = 2; n <= header.order(); ++n) {
      PackedLevel& level = levels_[n];
      if (n < header.order()) level.next_bits = bits_for(header.counts[n]);
      if (n < header.order() && header.layout >= Layout::kArrayTrie)
        read_pointers(level, header.counts[n], parts);
      level.records = parts.take(((level.count + 1) * level.width() + 7) / 8 + 8).data();
    }
    lexicon_ = std::make_unique<HashedLexicon>(
        word_table_, words,
        header.has_word_list ? HashedLexicon::WordList(parts.rest()) : std::nullopt);
    spelled_ = header.has_word_list;
  }

  [[nodiscard]] const Lexicon& lexicon() const { return *lexicon_; }

  [[nodiscard]] Pages import(unsigned threads) const {
    const WordId words = lexicon_->size();
    WordList spellings;
    Array<Values> unigrams(words);
    std::vector<WordId> cuts{0};  // each task's first word
    std::uint64_t ngrams = 0;
    for (const PackedLevel& level : levels_) ngrams += level.count;
    const std::uint64_t task_bigrams = levels_[2].count / (ngrams / Importer::kFeedSize + 1) + 1;
    for (WordId id = 0; id < words; ++id) {
      spellings.add(spelled_ ? lexicon_->spelling(id) : std::to_string(id));
      require(!spelled_ || id == kUnknown || lexicon_->find_word(spellings[id]) == id, "word list");
      unigrams[id] = checked(load_unaligned<Values>(unigrams_ + id * kUnigramBytes));
      require(first_bigram(id) <= first_bigram(id + 1), "trie");
      if (first_bigram(id) - first_bigram(cuts.back()) >= task_bigrams) cuts.push_back(id);
    }
    cuts.push_back(words);

    Importer importer(levels_.size() - 1, std::move(spellings), std::move(unigrams), ngrams);
    parallel_for(cuts.size() - 1, threads, [&](std::size_t task) {
      Walk walk{Importer::Feed(importer, task, levels_.size() - 1)};
      for (WordId id = cuts[task]; id < cuts[task + 1]; ++id) {
        walk.words.back() = id;
        list(2, first_bigram(id), first_bigram(id + 1), walk);
      }
      walk.feed.close();
    });
    return importer.finish(threads).image;
  }

 private:
  struct Walk {
    Importer::Feed feed;
    std::array<WordId, kMaxOrder> words{};  // the n-gram so far ends at the array's end
    std::array<std::uint64_t, kMaxOrder + 1> high{};
    std::array<std::uint64_t, kMaxOrder + 1> reached{};
  };

  static Values checked(Values values) {
    require(!std::isnan(values.log10) && !std::isnan(values.log10_backoff), "table of values");
    return values;
  }

  void read_quantiser(PartReader& parts) {
    const auto head = parts.take_value<std::array<std::uint8_t, 8>>();
    require(head[0] == 2 && head[1] >= 1 && head[1] <= 25 && head[2] >= 1 && head[2] <= 25,
            "quantiser");
    for (PackedLevel& level : std::span(levels_).subspan(2)) {
      level.probability_bits = head[1];
      level.probabilities = parts.take(std::uint64_t{1} << head[1], sizeof(float)).data();
      if (level.backoff_bits == 0) continue;
      level.backoff_bits = head[2];
      level.backoffs = parts.take(std::uint64_t{1} << head[2], sizeof(float)).data();
    }
  }

  static void read_pointers(PackedLevel& level, std::uint64_t targets, PartReader& parts) {
    const std::size_t lead = round_up(parts.offset(), 8) - parts.offset() + 8;
    const auto [version, limit] = PartReader(parts).take_value<std::array<std::uint8_t, 2>>();
    require(version == 0, "pointer array");
    level.next_bits -= array_bits(level.count, targets, limit);
    const std::uint64_t entries = (targets >> level.next_bits) + 1;
    level.pointers = parts.take(8 * (entries + 1) + 7).subspan(lead, 8 * entries);
  }

  [[nodiscard]] std::uint64_t first_bigram(WordId word) const {
    return load_unaligned<std::uint64_t>(unigrams_ + word * kUnigramBytes + sizeof(Values));
  }

  // Pointers must never go back, so no record is visited twice, whatever the damage.
  void list(unsigned n, std::uint64_t begin, std::uint64_t end,
            Walk& walk) const {  // NOLINT(misc-no-recursion)
    const PackedLevel& level = levels_[n];
    require(walk.reached[n] <= begin && begin <= end && end <= level.count, "trie");
    walk.reached[n] = end;
    const auto ngram = std::span(walk.words).last(n);
    for (std::uint64_t record = begin; record < end; ++record) {
      ngram[0] = static_cast<WordId>(level.field(record, 0, level.word_bits));
      require(ngram[0] < lexicon_->size(), "trie");
      walk.feed.add(ngram, checked(level.values(record)));
      if (n + 1 == levels_.size()) continue;
      const std::uint64_t first = level.next(record, walk.high[n]);
      list(n + 1, first, level.next(record + 1, walk.high[n]), walk);
    }
  }

  Array<std::byte> word_table_;
  std::unique_ptr<HashedLexicon> lexicon_;
  bool spelled_;
  const std::byte* unigrams_;
  std::vector<PackedLevel> levels_;  // by order
};

struct ImportedTrie {
  TrieFile file;
  Pages image;
};

class UnspelledTrie final : private ImportedTrie, public TableScorer {
 public:
  explicit UnspelledTrie(ImportedTrie trie)
      : ImportedTrie(std::move(trie)), TableScorer(image.bytes()) {}
  [[nodiscard]] const Lexicon& lexicon() const override { return file.lexicon(); }
};

}  // namespace

Pages read_trie(const Header& header, PartReader parts, unsigned threads) {
  return TrieFile(header, parts).import(threads);
}

std::unique_ptr<Scorer> open_unspelled_trie(const Header& header, PartReader parts,
                                            unsigned threads) {
  ImportedTrie trie{TrieFile(header, parts), {}};
  trie.image = trie.file.import(threads);
  return std::make_unique<UnspelledTrie>(std::move(trie));
}

}  // namespace hashgram::kenlm
