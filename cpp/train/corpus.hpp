// The first stages: text to tokens, a vocabulary for all of them, and tokens to each piece's rows.
#pragma once

#include <optional>
#include <string>

#include "train/job.hpp"
#include "vocab/framing.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

// Turns blocks of a corpus into tokens. Each thread or worker has its own, with its own word ids.
class CorpusReader {
 public:
  CorpusReader(std::shared_ptr<Store> store, std::uint32_t index, bool boundaries, bool keep_empty,
               Separators separators = Separators::kWhitespace);

  // Blocks are numbered in the corpus's order. Returns the number of predicted tokens.
  std::uint64_t add(std::uint64_t block, std::span<const std::string_view> sentences);
  // Posts the words and their counts.
  void finish();
  [[nodiscard]] std::uint32_t index() const { return index_; }
  [[nodiscard]] std::size_t vocabulary_bytes() const;

 private:
  std::shared_ptr<Store> store_;
  std::uint32_t index_;
  Boundaries boundaries_;
  Framing framing_;
  GrowingVocabulary vocabulary_;
  Array<std::uint64_t> counts_;
  Encoder encoder_;
  TokenStream stream_;
};

void post_words(Store& store, std::uint32_t reader, const WordList& words,
                std::span<const std::uint64_t> counts);

// Runs of tokens from all over the corpus, as rows, to plan with.
Array<Token> sample_corpus(const Job& job, std::size_t rows);

// The parcels of tokens that each scatter task takes: enough to fill an outbox.
std::vector<Range> scatter_tasks(const Job& job, std::span<const Parcel> blocks);

// Sends the n-gram that ends in each token to the piece that holds it.
void scatter(const Job& job, std::span<const Parcel> blocks, Outbox& outbox);

}  // namespace hashgram
