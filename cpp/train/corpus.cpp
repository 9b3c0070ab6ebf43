#include "train/corpus.hpp"

namespace hashgram {
namespace {

// A reader's id combines its part with its index in that part. Parts have at most this many
// readers.
constexpr std::uint32_t kReadersPerPart = 1 << 14;

}  // namespace

CorpusReader::CorpusReader(std::shared_ptr<Store> store, std::uint32_t part, std::uint32_t index,
                           bool boundaries, bool keep_empty, Separators separators)
    : store_(std::move(store)),
      part_(part),
      id_(part * kReadersPerPart + index),
      framing_{.keep_empty = keep_empty},
      encoder_(separators) {
  vocabulary_.intern(kUnknownText);
  boundaries_.start_marker = vocabulary_.intern(kStartText);
  boundaries_.end_marker = vocabulary_.intern(kEndText);
  if (boundaries) {
    boundaries_.start = boundaries_.start_marker;
    boundaries_.end = boundaries_.end_marker;
  }
}

std::uint64_t CorpusReader::add(std::uint64_t block, std::span<const std::string_view> sentences) {
  const auto intern = [this](const Words& words, WordId* ids) { vocabulary_.intern(words, ids); };
  return add_ids(block, encoder_.encode(sentences, intern));
}

std::uint64_t CorpusReader::add(std::uint64_t block, const IndexedView& sentences) {
  Array<WordId> ids(sentences.words.count);
  vocabulary_.intern(sentences.words, ids.data());
  return add_ids(block, translate(sentences.indices, ids, translated_));
}

std::uint64_t CorpusReader::add_ids(std::uint64_t block, const EncodedView& sentences) {
  frame(sentences, boundaries_, framing_, stream_);
  counts_.resize(vocabulary_.words().size(), 0);
  for (const Token token : stream_.tokens) {
    counts_[opens_sentence(token) ? kUnknown : token] += opens_sentence(token) ? 0 : 1;
  }
  if (!stream_.tokens.empty())
    store_->write(channels::kTokens[0], stream_.tokens, {{Sender(part_, block)}, id_});
  return stream_.tokens.size() - stream_.sentences();
}

void CorpusReader::finish() {
  counts_.resize(vocabulary_.words().size(), 0);
  write_words(*store_, id_, vocabulary_.words(), counts_);
}

std::size_t CorpusReader::vocabulary_bytes() const {
  const WordList& words = vocabulary_.words();
  return words.text().size() + std::size_t{words.size()} * (4 * sizeof(WordSlot) + 16);
}

void write_words(Store& store, std::uint32_t reader, const WordList& words,
                 std::span<const std::uint64_t> counts) {
  store.write(channels::kWordOffsets[reader], words.offsets());
  store.write(channels::kWordText[reader], words.text());
  store.write(channels::kWordCounts[reader], counts);
}

}  // namespace hashgram
