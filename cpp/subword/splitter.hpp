// Splits raw text into a subword tokenizer's pieces. The tokenizer's library is asked only about
// words that are not in the cache, and about sentences for which the cache might not be exact.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "subword/word_cache.hpp"

namespace hashgram {

// The host's calls to the library. Any thread may make them.
struct SubwordLibrary {
  std::function<Splits(const Words&)> split_words;
  // Takes the sentences' indices.
  std::function<Splits(std::span<const std::size_t>)> split_sentences;
};

// Threads may share a splitter.
class SubwordSplitter {
 public:
  // A cache that has grown past `cache_bytes` is replaced with an empty one. That cannot happen
  // inside a sentence, so split() throws std::overflow_error for one that adds too many words.
  SubwordSplitter(Pieces pieces, std::size_t cache_bytes, std::size_t most_new_words = SIZE_MAX)
      : pieces_(std::move(pieces)), cache_bytes_(cache_bytes), most_new_words_(most_new_words) {}

  [[nodiscard]] const Pieces& pieces() const { return pieces_; }

  // A sentence whose flag in `whole` is set goes straight to the library.
  IndexedText split(std::span<const std::string_view> sentences, std::span<std::uint8_t> whole,
                    const SubwordLibrary& library, unsigned threads);

 private:
  std::shared_ptr<WordCache> cache_with_room();

  Pieces pieces_;
  std::size_t cache_bytes_;
  std::size_t most_new_words_;
  std::mutex mutex_;
  std::shared_ptr<WordCache> cache_;
};

}  // namespace hashgram
