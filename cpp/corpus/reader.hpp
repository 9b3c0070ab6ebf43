// Reading is the first step of a build. It turns text into tokens.
#pragma once

#include <optional>
#include <string>

#include "corpus/channels.hpp"
#include "corpus/word_records.hpp"
#include "vocab/framing.hpp"
#include "vocab/indexed_text.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

// Each thread has its own reader, and each reader gives out its own word ids, so readers never wait
// for each other. number_words() reconciles the ids later.
class CorpusReader {
 public:
  // A corpus is a series of parts, which different machines may read. `index` tells apart the
  // readers of one part.
  CorpusReader(std::shared_ptr<Store> store, std::uint32_t part, std::uint32_t index,
               bool boundaries, bool keep_empty, Separators separators = Separators::kWhitespace);

  // Reads one block. `block` is its position within the part. Returns the number of predicted
  // tokens.
  std::uint64_t add(std::uint64_t block, std::span<const std::string_view> sentences);
  std::uint64_t add(std::uint64_t block, const IndexedView& sentences);
  // Writes the words and their counts to the store, and forgets them. A word that comes again after
  // that gets a second id.
  void finish();
  [[nodiscard]] std::uint32_t id() const { return id_; }
  [[nodiscard]] std::size_t vocabulary_bytes() const;

 private:
  void start_vocabulary();
  // Counts some words, and turns their ids in `vocabulary_` into the reader's ids.
  void count(std::span<WordId> ids);
  std::uint64_t add_ids(std::uint64_t block, const EncodedView& sentences);

  std::shared_ptr<Store> store_;
  std::uint32_t part_;
  std::uint32_t id_;
  Boundaries boundaries_;
  Framing framing_;
  RecordWriter writer_;
  WordId written_ = 0;  // the number of ids that have gone to the writer
  GrowingVocabulary vocabulary_;
  Array<std::uint64_t> counts_;
  Encoder encoder_;
  Encoded translated_;
  TokenStream stream_;
};

void write_words(Store& store, std::uint32_t reader, const WordList& words,
                 std::span<const std::uint64_t> counts);
// Replaces a reader's words in the store with the ids that `lookup` gives them.
void write_final_ids(Store& store, std::uint32_t reader, const Encoder::Lookup& lookup);

}  // namespace hashgram
