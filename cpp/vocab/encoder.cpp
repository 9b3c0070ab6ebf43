#include "vocab/encoder.hpp"

#include <string>
#include <vector>

#include "platform/parallel.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kWindowBytes = 8192;  // text, edges and ids stay in the first-level cache

void retry_in_nfc(const Words& words, WordId* ids, const Lexicon& lexicon,
                  const Normalizer& normalizer) {
  if (words.count == 0 || is_surely_nfc({words.text, words.edges[2 * words.count - 1]})) return;
  std::string typed;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < words.count; ++i) {
    if (ids[i] != kUnknown || is_surely_nfc(words[i])) continue;
    typed.append(words[i]).push_back('\n');
    positions.push_back(i);
  }
  if (positions.empty()) return;
  const std::string composed = normalizer(typed);
  if (composed == typed) return;

  WordSplitter splitter;
  splitter.append(composed);
  const Words again = splitter.split();
  std::vector<WordId> found(again.count);
  lexicon.find(again, found.data());
  for (std::size_t i = 0; i < positions.size(); ++i) ids[positions[i]] = found.at(i);
}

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
  for (std::string_view sentence : sentences) {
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

EncodedView Encoder::encode(std::span<const std::string_view> sentences, const Lexicon& lexicon,
                            const Normalizer& normalizer) {
  return encode(sentences, [&](const Words& words, WordId* ids) {
    lexicon.find(words, ids);
    if (normalizer && !words.ascii) retry_in_nfc(words, ids, lexicon, normalizer);
  });
}

}  // namespace hashgram
