#include "kenlm/trie_file.hpp"

#include <cmath>

#include "import/importer.hpp"
#include "platform/parallel.hpp"

namespace hashgram::kenlm {
namespace {

unsigned bits_for(std::uint64_t value) { return std::bit_width(value); }

// Returns how many of a pointer's high bits the file keeps in a separate array.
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
  std::span<const WordId> new_ids;
  std::array<WordId, kMaxOrder> words{};  // the n-gram so far ends at the array's end
  std::array<std::uint64_t, kMaxOrder + 1> high{};
  std::array<std::uint64_t, kMaxOrder + 1> reached{};
};

Values checked(Values values) {
  require(!std::isnan(values.log10) && !std::isnan(values.log10_backoff), "table of values");
  return values;
}

// Feeds some records and all their descendants to the importer. It checks that pointers never go
// back, so even in a damaged file no record is visited twice.
void list(const TrieFile& file, unsigned n, std::uint64_t begin, std::uint64_t end, Walk& walk) {
  const PackedLevel& level = file.level(n);
  require(walk.reached[n] <= begin && begin <= end && end <= level.count, "trie");
  walk.reached[n] = end;
  const auto ngram = std::span(walk.words).last(n);
  for (std::uint64_t record = begin; record < end; ++record) {
    require(level.word(record) < walk.new_ids.size(), "trie");
    ngram[0] = walk.new_ids[level.word(record)];
    walk.feed.add(ngram, checked(level.values(record)));
    if (n == file.order()) continue;
    const std::uint64_t first = level.next(record, walk.high[n]);
    list(file, n + 1, first, level.next(record + 1, walk.high[n]), walk);
  }
}

}  // namespace

TrieFile::TrieFile(const Header& header, PartReader parts) : levels_(header.order() + 1) {
  // A file that listed the unknown word twice has slots for more words than it holds.
  const std::uint64_t slots = header.counts[0];
  const std::uint64_t words = parts.take_value<std::uint64_t>() + 1;
  require(words >= 1 && words <= slots, "vocabulary");
  const auto hashes = parts.take(slots, 8).first((words - 1) * 8);
  for (unsigned n = 2; n <= header.order(); ++n) {
    levels_[n] = {.count = header.counts[n - 1],
                  .word_bits = bits_for(slots),
                  .probability_bits = 31,
                  .backoff_bits = n < header.order() ? 32U : 0U,
                  .pointers = {}};
  }
  if (header.structure == Structure::kQuantizedTrie ||
      header.structure == Structure::kQuantizedArrayTrie)
    read_quantizer(parts);
  unigrams_ = parts.take(slots + 2, kUnigramBytes).data();
  for (unsigned n = 2; n <= header.order(); ++n) {
    PackedLevel& level = levels_[n];
    if (n < header.order()) level.next_bits = bits_for(header.counts[n]);
    if (n < header.order() && header.structure >= Structure::kArrayTrie)
      read_pointers(level, header.counts[n], parts);
    level.records = parts.take(((level.count + 1) * level.width() + 7) / 8 + 8).data();
  }
  index_words(hashes);
  word_map_ = std::make_unique<HashedWordMap>(
      word_table_, words,
      header.has_word_list ? HashedWordMap::Spellings(parts.rest()) : std::nullopt);
}

// A word that the ARPA file listed twice has two ids. KenLM finds the one that its n-grams use.
void TrieFile::index_words(std::span<const std::byte> hashes) {
  const auto words = static_cast<WordId>(hashes.size() / 8 + 1);
  const auto hash = [&](WordId id) {
    return load_unaligned<std::uint64_t>(&hashes[std::size_t{id - 1} * 8]);
  };
  std::vector<bool> begins_bigram;
  const auto is_used = [&](WordId id) {
    if (first_bigram(id) < first_bigram(id + 1)) return true;
    if (begins_bigram.empty()) {
      begins_bigram.resize(words);
      for (std::uint64_t record = 0; record < levels_[2].count; ++record)
        begins_bigram[levels_[2].word(record) % words] = true;
    }
    return static_cast<bool>(begins_bigram[id]);
  };
  word_table_.assign(std::size_t{2} * words * kWordRecordBytes, {});
  for (WordId id = 1; id < words; ++id) {
    require(id == 1 || hash(id) >= hash(id - 1), "vocabulary");
    if (id == 1 || hash(id) > hash(id - 1) || is_used(id)) enter_word(word_table_, hash(id), id);
  }
}

void TrieFile::read_quantizer(PartReader& parts) {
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

Pages TrieFile::import(const Allowance& allowance) const {
  const WordId words = word_map_->size();
  WordList spellings;
  Array<Values> unigrams;
  Array<WordId> new_ids(words, kUnknown);  // the unused id of a repeated word is left out
  std::vector<WordId> cuts{0};             // each task's first word
  std::uint64_t ngrams = 0;
  for (const PackedLevel& level : levels_) ngrams += level.count;
  const std::uint64_t task_bigrams = levels_[2].count / (ngrams / Importer::kFeedSize + 1) + 1;
  for (WordId id = 0; id < words; ++id) {
    const std::string_view word = word_map_->spelling(id);
    const WordId found = word_map_->find_word(word);
    require(word_map_->spelling(found) == word, "word list");
    if (found == id) {
      new_ids[id] = spellings.add(word);
      unigrams.push_back(checked(unigram(id)));
    }
    require(first_bigram(id) <= first_bigram(id + 1), "trie");
    if (first_bigram(id) - first_bigram(cuts.back()) >= task_bigrams) cuts.push_back(id);
  }
  cuts.push_back(words);

  Importer importer({.order = order(), .expected_ngrams = ngrams, .allowance = allowance},
                    std::move(spellings), std::move(unigrams));
  parallel_for(cuts.size() - 1, allowance.threads, [&](std::size_t task) {
    Walk walk{Importer::Feed(importer, {0, task}, order()), new_ids};
    for (WordId id = cuts[task]; id < cuts[task + 1]; ++id) {
      walk.words.back() = new_ids[id];
      list(*this, 2, first_bigram(id), first_bigram(id + 1), walk);
    }
    walk.feed.close();
  });
  return importer.finish(allowance.threads).image;
}

}  // namespace hashgram::kenlm
