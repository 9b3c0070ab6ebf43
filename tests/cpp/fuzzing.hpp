#pragma once

#include <cstdint>

#include "platform/error.hpp"
#include "query/batch.hpp"

namespace hashgram {

// A copy on the heap, so that a sanitizer sees any read past its end.
class AlignedCopy {
 public:
  AlignedCopy(const std::uint8_t* data, std::size_t size)
      : bytes_(static_cast<std::byte*>(::operator new(size, std::align_val_t{kCacheLine})), size) {
    std::ranges::copy(std::as_bytes(std::span(data, size)), bytes_.begin());
  }
  AlignedCopy(const AlignedCopy&) = delete;
  AlignedCopy& operator=(const AlignedCopy&) = delete;
  ~AlignedCopy() { ::operator delete(bytes_.data(), std::align_val_t{kCacheLine}); }
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

// Scores the words of the seed models (tests/cpp/fuzz_seeds.py) in every way.
inline void exercise(const Scorer& scorer) {
  const std::array<std::string_view, 3> lines{"a b c a b d a-rather-long-word", "",
                                              "<s> c c z </s> b a"};
  const TokenScores scores = score_tokens(scorer, Texts(lines), {});
  score_sentences(scorer, Texts(lines), {{.bos = false, .literal_markers = true}, 1});
  State state = scorer.sentence_start();
  for (const WordId id : scores.ids) scorer.step(state, id, state);
}

}  // namespace hashgram
