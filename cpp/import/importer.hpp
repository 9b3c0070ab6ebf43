// Makes a table from n-grams whose values are already known, such as those of an ARPA file, a
// mixture or a pruned model.
#pragma once

#include <mutex>

#include "platform/allowance.hpp"
#include "stages/job.hpp"
#include "table/listing.hpp"
#include "table/ngram_index.hpp"
#include "vocab/vocabulary.hpp"

namespace hashgram {

struct ImportOptions {
  unsigned order;
  std::uint64_t expected_ngrams;  // only used to plan the shards, so a guess will do
  bool closes_sentences = true;
  Rule rule{};
  Allowance allowance{};  // its threads are not used; the caller runs the feeds and finish()
};

struct Imported {
  Pages image;
  std::uint64_t duplicates = 0;  // entries that were dropped because they repeat an earlier one
  std::uint64_t filled = 0;      // missing suffixes and contexts, added without changing any score
};

// The n-grams of one order, all at hand.
struct ImportedLevel {
  LinkedNgrams ngrams;        // not used for unigrams
  PagedArray<Values> values;  // exactly as the table is to have them; if empty, all are zero
  bool may_repeat = false;    // if so, the first entry wins
};

// Makes a table in memory from n-grams whose suffixes and contexts are all among them, several
// times as fast as by feeding them. `levels` is indexed by order, from 1.
Pages import_linked(const ImportOptions& options, WordList words, std::vector<ImportedLevel> levels,
                    unsigned threads);

class Importer {
 public:
  // Adds n-grams of order 2 and up, from one thread. Each feed needs its own sender. If an n-gram
  // is added twice, the entry with the lower sender wins, and within one feed the earlier entry.
  class Feed {
   public:
    // No n-gram may be longer than `length`.
    Feed(Importer& importer, Sender sender, unsigned length);

    // Word ids must be below the number of unigrams. If the log10 is NaN, the n-gram gets the
    // probability that backing off would give it.
    void add(std::span<const WordId> ngram, Values values) {
      Token* row = &cells_[1 + rows_ * width()];
      for (std::size_t i = ngram.size(); i < length_; ++i) *row++ = kNoWord;
      for (const WordId word : ngram) *row++ = word;
      std::memcpy(row, &values, sizeof values);
      row[2] = kNoWord;
      if (++rows_ == kRun) send();
    }
    // Adds n-grams of the full length, given end to end.
    void add_all(std::span<const WordId> ngrams, std::span<const Values> values);
    void close();

   private:
    static constexpr std::size_t kRun = 512;
    // Each row has its words and its values, and then a kNoWord. That stops find_shards() from
    // reading further back than the first word of the next row.
    [[nodiscard]] std::size_t width() const { return length_ + 3; }
    void send();

    Importer* importer_;
    unsigned length_;
    Array<Token> cells_;
    std::size_t rows_ = 0;
    std::uint64_t sent_ = 0;
    std::unique_ptr<ShuffleBuffer> buffer_;
    RowWriter<Values> writer_;
  };

  // A feed that is given about this many n-grams writes chunks of an efficient size.
  static constexpr std::size_t kFeedSize = 1 << 19;

  // `words` must start with <unk>, and `unigrams` must have an entry for each word.
  Importer(const ImportOptions& options, WordList words, Array<Values> unigrams);

  [[nodiscard]] const Vocabulary& vocabulary() const { return *vocabulary_; }
  // Call this once every feed has been closed.
  Imported finish(unsigned threads);

 private:
  friend Pages import_linked(const ImportOptions& options, WordList words,
                             std::vector<ImportedLevel> levels, unsigned threads);
  Pages finish_with(std::vector<ImportedLevel> levels, unsigned threads);
  std::unique_ptr<ShuffleBuffer> borrow_buffer();
  [[nodiscard]] std::shared_ptr<Store> make_store() const;
  [[nodiscard]] std::uint64_t most_shard_rows() const;
  [[nodiscard]] bool has_large_shard(unsigned threads) const;
  [[nodiscard]] Array<Token> sample_rows(std::uint64_t one_in, unsigned threads) const;
  void plan_again(unsigned threads);
  Pages run_stages(unsigned threads);
  void feed_again(const Pages& image, unsigned threads);

  Allowance allowance_;
  BuildJob job_;
  WordList spellings_;
  Array<Values> unigrams_;
  DraftVocabulary vocabulary_;
  std::mutex mutex_;
  std::uint64_t fed_rows_ = 0;
  std::vector<std::unique_ptr<ShuffleBuffer>> idle_buffers_;
};

}  // namespace hashgram
