#include "vocab/encoder.hpp"

#include "platform/parallel.hpp"

namespace hashgram {
namespace {

// With a window this small, its text, edges and ids stay in the first-level cache.
constexpr std::size_t kWindowBytes = 8192;

}  // namespace

void Encoder::flush(const Lookup& lookup) {
  const Words words = splitter_.split();
  const std::size_t before = encoded_.ids.size();
  encoded_.ids.resize(before + words.count);
  lookup(words, encoded_.ids.data() + before);
  for (; flushed_ < encoded_.offsets.size(); ++flushed_) {
    std::int64_t& offset = encoded_.offsets[flushed_];
    offset = static_cast<std::int64_t>(before + splitter_.words_before(offset));
  }
  splitter_.clear();
}

EncodedView Encoder::encode(std::span<const std::string_view> sentences, const Lookup& lookup) {
  splitter_.clear();
  encoded_.ids.clear();
  encoded_.offsets.assign(1, 0);
  flushed_ = 1;
  for (std::size_t i = 0; i < sentences.size(); ++i) {
    std::string_view sentence = sentences[i];
    prefetch(sentences[std::min(i + 8, sentences.size() - 1)].data());  // they may lie anywhere
    while (sentence.size() > kWindowBytes) {
      std::size_t cut = kWindowBytes;
      while (cut < sentence.size() && sentence[cut] != ' ' && sentence[cut] != '\n' &&
             sentence[cut] != '\t')
        ++cut;
      splitter_.append(sentence.substr(0, cut));
      sentence.remove_prefix(cut);
      flush(lookup);
      poll_interrupt();
    }
    if (splitter_.size() >= kWindowBytes) flush(lookup);
    encoded_.offsets.push_back(static_cast<std::int64_t>(splitter_.append(sentence)));
  }
  flush(lookup);
  return encoded_.view();
}

EncodedView Encoder::encode(std::span<const std::string_view> sentences, const WordMap& word_map) {
  return encode(sentences, [&](const Words& words, WordId* ids) { word_map.find(words, ids); });
}

}  // namespace hashgram
