// Splits raw text into a subword tokenizer's pieces. The core's own model does that if there is
// one. The tokenizer's library gets the sentences that it declines, or else all of them.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "subword/chunk_cache.hpp"
#include "text/nfc.hpp"
#include "vocab/indexed_text.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

// How whitespace is spelled inside a token, since tokens are words.
std::string with_whitespace_named(std::string_view text);

// What is known of a tokenizer.
struct Subwords {
  WordList pieces;                      // by id; an id that is not used has an empty piece
  std::shared_ptr<SubwordModel> model;  // null if only the library can run it
  WordId unknown_piece = kNoWord;
  Array<WordId> byte_pieces;  // if unknown characters become their bytes, the id of each byte
};

struct SplitterOptions {
  // A sentence's ends are stripped, and <s>, </s> and <unk> stay whole.
  bool has_special_words = true;
  bool keeps_spaces = true;     // as Settings.keeps_spaces in text/settings.py
  bool spells_unknown = true;   // unknown characters are a token of their own text
  std::size_t cache_bytes = 0;  // for each thread
  std::size_t longest_chunk = SIZE_MAX;
};

// Tokens that the tokenizer has no id for. They are numbered after its pieces.
class ExtraTokens {
 public:
  explicit ExtraTokens(const WordList& pieces) : pieces_(&pieces) {}
  // Appends the id of each word of the text.
  void add_words(std::string_view text, Array<WordId>& ids);
  [[nodiscard]] std::string_view spelling(WordId id) const;

 private:
  const WordList* pieces_;
  GrowingVocabulary extras_;
};

// The host's calls. Any thread may make them.
struct SplitterHost {
  Normalizer compose;
  // Appends the library's pieces of each text.
  std::function<void(std::span<const std::string_view>, ExtraTokens&, Encoded&)> encode;
};

// Threads may share a splitter. It takes no lock, so a process may fork while they use it.
class SubwordSplitter {
 public:
  SubwordSplitter(std::shared_ptr<const Subwords> subwords, SplitterOptions options)
      : subwords_(std::move(subwords)), options_(options) {}
  SubwordSplitter(const SubwordSplitter&) = delete;
  SubwordSplitter& operator=(const SubwordSplitter&) = delete;
  ~SubwordSplitter() { forget(); }

  [[nodiscard]] const Subwords& subwords() const { return *subwords_; }

  // A sentence whose flag in `is_split` is set has its tokens already.
  IndexedText split(std::span<const std::string_view> sentences,
                    std::span<const std::uint8_t> is_split, const SplitterHost& host,
                    unsigned threads);
  // Frees the caches that are not in use.
  void forget();

 private:
  std::unique_ptr<ChunkCache> take_cache();
  void give_back(std::unique_ptr<ChunkCache> cache);

  std::shared_ptr<const Subwords> subwords_;
  SplitterOptions options_;
  std::array<std::atomic<ChunkCache*>, 64> idle_caches_{};
};

}  // namespace hashgram
