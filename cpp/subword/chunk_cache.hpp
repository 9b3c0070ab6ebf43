// Runs a SubwordModel, and remembers the pieces of the chunks that it has met.
#pragma once

#include <array>

#include "subword/model.hpp"
#include "vocab/encoder.hpp"

namespace hashgram {

// One thread uses a cache at a time. Its size is fixed: a new chunk takes the place of an old one.
class ChunkCache {
 public:
  // A text with a chunk of over `longest_chunk` bytes is declined, which bounds the memory.
  ChunkCache(const SubwordModel& model, std::size_t bytes, std::size_t longest_chunk);

  // Appends each text's pieces to `out`. A text that the model declines gets none, and its index
  // is appended to `declined`.
  void encode(std::span<const std::string_view> texts, Encoded& out, Array<std::size_t>& declined);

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

  // A text that has been cut, with the keys and entries of a window of its chunks.
  struct Text {
    static constexpr std::size_t kWindow = 64;

    Chunks chunks;
    bool is_cut = false;
    std::array<Key, kWindow> keys;
    std::array<Entry*, kWindow> entries;
  };

  void prefetch_window(Text& text, std::size_t first) const;
  bool encode_chunks(Text& text, Array<WordId>& pieces) const;
  bool encode_slowly(std::string_view chunk, const Key& key, Entry& entry, Running& running,
                     Array<WordId>& pieces) const;

  const SubwordModel* model_;
  PagedArray<Entry> entries_;
  std::size_t longest_chunk_;
  std::array<Text, 2> texts_;
};

}  // namespace hashgram
