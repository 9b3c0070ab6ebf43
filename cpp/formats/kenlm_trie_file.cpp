#include "formats/kenlm_trie_file.hpp"

#include <cmath>

#include "build/importer.hpp"
#include "platform/parallel.hpp"

namespace hashgram::kenlm {
namespace {

unsigned bits_for(std::uint64_t value) { return std::bit_width(value); }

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

void read_pointers(PackedLevel& level, std::uint64_t targets, PartReader& parts) {
  const std::size_t lead = round_up(parts.offset(), 8) - parts.offset() + 8;
  const auto [version, limit] = PartReader(parts).take_value<std::array<std::uint8_t, 2>>();
  require(version == 0, "pointer array");
  level.next_bits -= array_bits(level.count, targets, limit);
  const std::uint64_t entries = (targets >> level.next_bits) + 1;
  level.pointers = parts.take(8 * (entries + 1) + 7).subspan(lead, 8 * entries);
}

struct Walk {
  Importer::Feed feed;
  std::array<WordId, kMaxOrder> words{};  // the n-gram so far ends at the array's end
  std::array<std::uint64_t, kMaxOrder + 1> high{};
  std::array<std::uint64_t, kMaxOrder + 1> reached{};
};

Values checked(Values values) {
  require(!std::isnan(values.log10) && !std::isnan(values.log10_backoff), "table of values");
  return values;
}

// Pointers must never go back, so no record is visited twice, whatever the damage.
void list(const TrieFile& file, unsigned n, std::uint64_t begin, std::uint64_t end, Walk& walk) {
  const PackedLevel& level = file.level(n);
  require(walk.reached[n] <= begin && begin <= end && end <= level.count, "trie");
  walk.reached[n] = end;
  const auto ngram = std::span(walk.words).last(n);
  for (std::uint64_t record = begin; record < end; ++record) {
    ngram[0] = level.word(record);
    require(ngram[0] < file.lexicon().size(), "trie");
    walk.feed.add(ngram, checked(level.values(record)));
    if (n == file.order()) continue;
    const std::uint64_t first = level.next(record, walk.high[n]);
    list(file, n + 1, first, level.next(record + 1, walk.high[n]), walk);
  }
}

}  // namespace

TrieFile::TrieFile(const Header& header, PartReader parts) : levels_(header.order() + 1) {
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
}

void TrieFile::read_quantiser(PartReader& parts) {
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

Pages TrieFile::import(unsigned threads) const {
  const WordId words = lexicon_->size();
  WordList spellings;
  Array<Values> unigrams(words);
  std::vector<WordId> cuts{0};  // each task's first word
  std::uint64_t ngrams = 0;
  for (const PackedLevel& level : levels_) ngrams += level.count;
  const std::uint64_t task_bigrams = levels_[2].count / (ngrams / Importer::kFeedSize + 1) + 1;
  for (WordId id = 0; id < words; ++id) {
    spellings.add(lexicon_->spelling(id));
    require(id == kUnknown || lexicon_->find_word(spellings[id]) == id, "word list");
    unigrams[id] = checked(unigram(id));
    require(first_bigram(id) <= first_bigram(id + 1), "trie");
    if (first_bigram(id) - first_bigram(cuts.back()) >= task_bigrams) cuts.push_back(id);
  }
  cuts.push_back(words);

  Importer importer(order(), std::move(spellings), std::move(unigrams), ngrams);
  parallel_for(cuts.size() - 1, threads, [&](std::size_t task) {
    Walk walk{Importer::Feed(importer, task, order())};
    for (WordId id = cuts[task]; id < cuts[task + 1]; ++id) {
      walk.words.back() = id;
      list(*this, 2, first_bigram(id), first_bigram(id + 1), walk);
    }
    walk.feed.close();
  });
  return importer.finish(threads).image;
}

}  // namespace hashgram::kenlm
