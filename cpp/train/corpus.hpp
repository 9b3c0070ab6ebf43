// The first stages: text to tokens, a vocabulary for all of them, and tokens to each shard's rows.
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
  // A corpus is a series of parts, which different machines may read. `index` tells apart the
  // readers
  // of one part.
  CorpusReader(std::shared_ptr<Store> store, std::uint32_t part, std::uint32_t index,
               bool boundaries, bool keep_empty, Separators separators = Separators::kWhitespace);

  // Blocks are numbered in the corpus's order. Returns the number of predicted tokens.
  std::uint64_t add(std::uint64_t block, std::span<const std::string_view> sentences);
  // Posts the words and their counts.
  void finish();
  [[nodiscard]] std::uint32_t id() const { return id_; }
  [[nodiscard]] std::size_t vocabulary_bytes() const;

 private:
  std::shared_ptr<Store> store_;
  std::uint32_t part_;
  std::uint32_t id_;
  Boundaries boundaries_;
  Framing framing_;
  GrowingVocabulary vocabulary_;
  Array<std::uint64_t> counts_;
  Encoder encoder_;
  TokenStream stream_;
};

void write_words(Store& store, std::uint32_t reader, const WordList& words,
                 std::span<const std::uint64_t> counts);

}  // namespace hashgram
