// A table from n-grams whose values are known: those of a file, a mixture or a pruned model.
#pragma once

#include <mutex>

#include "train/job.hpp"
#include "table/listing.hpp"
#include "vocab/vocabulary.hpp"

namespace hashgram {

struct Imported {
  Pages image;
  std::uint64_t duplicates = 0;  // entries dropped for an earlier one
  std::uint64_t filled = 0;      // missing suffixes and contexts, added so that no score changes
};

class Importer {
 public:
  // Adds n-grams above order 1, on one thread. Of duplicates the first counts, by `sender`.
  class Feed {
   public:
    // No n-gram may be longer than `length`.
    Feed(Importer& importer, std::uint64_t sender, unsigned length);

    // Words must lie below the number of unigrams. A log10 of NaN means "as backing off gives".
    void add(std::span<const WordId> ngram, Values values) {
      Token* row = &cells_[1 + rows_ * width()];
      for (std::size_t i = ngram.size(); i < length_; ++i) *row++ = kNoWord;
      for (const WordId word : ngram) *row++ = word;
      std::memcpy(row, &values, sizeof values);
      if (++rows_ == kRun) send();
    }
    // N-grams of the full length, end to end.
    void add_all(std::span<const WordId> ngrams, std::span<const Values> values);
    void close();

   private:
    static constexpr std::size_t kRun = 512;
    // A row's words, its values, and a kNoWord that ends the next row's n-gram.
    [[nodiscard]] std::size_t width() const { return length_ + 3; }
    void send();

    Importer* importer_;
    unsigned length_;
    Array<Token> cells_;
    std::size_t rows_ = 0;
    std::unique_ptr<Outbox> outbox_;
  };

  // How many n-grams a feed should be given, for parcels of a good size.
  static constexpr std::size_t kFeedSize = 1 << 19;

  // `words` starts with <unk>, and has a unigram each. `expected` n-grams need only be a guess.
  Importer(unsigned order, WordList words, Array<Values> unigrams, std::uint64_t expected,
           bool closes_sentences = true);

  [[nodiscard]] const Vocabulary& vocabulary() const { return *vocabulary_; }
  Imported finish(unsigned threads);

 private:
  Pages assemble(unsigned threads, std::uint64_t& duplicates);
  void add_again(const Table& table, std::span<const Token> missing_contexts, unsigned threads);

  Job job_;
  WordList spellings_;
  Array<Values> unigrams_;
  DraftVocabulary vocabulary_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Outbox>> idle_;
};

// The words of a model, without the markers that it may hold after them.
WordList words_of(const Lexicon& lexicon);

}  // namespace hashgram
