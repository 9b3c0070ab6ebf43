// Runs a SubwordModel, and remembers the pieces of the chunks that it has met.
#pragma once

#include <array>

#include "subword/model.hpp"

namespace hashgram {

// One thread uses a cache at a time. Its size is fixed: a new chunk takes the place of an old one.
class ChunkCache {
 public:
  // A text with a chunk of over `longest_chunk` bytes is declined, which bounds the memory.
  ChunkCache(const SubwordModel& model, std::size_t bytes, std::size_t longest_chunk);

  // Appends a text's pieces. Returns false, and appends nothing, if the model declines the text.
  bool encode(std::string_view text, Array<WordId>& pieces);

 private:
  using Key = std::array<std::uint64_t, 3>;  // a chunk, filled up with a byte that UTF-8 never has
  struct alignas(kCacheLine) Entry {
    Key key;
    Leeway leeway;  // an empty entry has a limit of 0
    std::array<WordId, 7> pieces;
    std::uint32_t count;
  };

  // What is known of the running score of a unigram model's library.
  struct Running {
    float exact;
    std::size_t exact_until;  // the number of pieces that it covers
    double bound;             // on its magnitude after all the pieces so far
  };

  bool encode_chunks(Array<WordId>& pieces);
  bool encode_slowly(std::string_view chunk, const Key& key, Entry& entry, Running& running,
                     Array<WordId>& pieces) const;

  const SubwordModel* model_;
  PagedArray<Entry> entries_;
  std::size_t longest_chunk_;
  Chunks chunks_;
};

}  // namespace hashgram
