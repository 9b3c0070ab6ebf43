// Turns sentences of text into word ids.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "vocab/word_map.hpp"

namespace hashgram {

// Sentence i has the words ids[offsets[i], offsets[i + 1]).
struct EncodedView {
  std::span<const WordId> ids;
  std::span<const std::int64_t> offsets;

  [[nodiscard]] std::size_t sentences() const { return offsets.size() - 1; }
};

struct Encoded {
  Array<WordId> ids;
  Array<std::int64_t> offsets;

  [[nodiscard]] EncodedView view() const { return {ids, offsets}; }
};

// An encoder holds scratch space, so each thread needs its own.
class Encoder {
 public:
  using Lookup = std::function<void(const Words&, WordId*)>;

  explicit Encoder(Separators separators = Separators::kWhitespace) : splitter_(separators) {}

  // The result is valid until the next call.
  EncodedView encode(std::span<const std::string_view> sentences, const Lookup& lookup);
  EncodedView encode(std::span<const std::string_view> sentences, const WordMap& word_map);

 private:
  void flush(const Lookup& lookup);

  WordSplitter splitter_;
  Encoded encoded_;
  std::size_t flushed_ = 0;  // later offsets still count bytes, not words
};

}  // namespace hashgram
