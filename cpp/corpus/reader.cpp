#include "corpus/reader.hpp"

namespace hashgram {
namespace {

// A reader's id combines its part with its index in that part. Parts have at most this many
// readers.
constexpr std::uint32_t kReadersPerPart = 1 << 14;
// An ordinary block has fewer new words than this, but a long line may have any number.
constexpr WordId kMostNewWords = 1 << 18;
constexpr std::size_t kReaderBytesPerWord = 4 * sizeof(WordSlot) + 16;

}  // namespace

CorpusReader::CorpusReader(std::shared_ptr<Store> store, std::uint32_t part, std::uint32_t index,
                           bool boundaries, bool keep_empty, Separators separators)
    : store_(std::move(store)),
      part_(part),
      id_(part * kReadersPerPart + index),
      framing_{.keep_empty = keep_empty, .padded = true},
      writer_(*store_, channels::kWords[id_]),
      encoder_(separators) {
  start_vocabulary();
  if (boundaries) {
    boundaries_.start = boundaries_.start_marker;
    boundaries_.end = boundaries_.end_marker;
  }
}

void CorpusReader::start_vocabulary() {
  vocabulary_ = {};
  vocabulary_.intern(kUnknownText);
  boundaries_.start_marker = vocabulary_.intern(kStartText);
  boundaries_.end_marker = vocabulary_.intern(kEndText);
  counts_.assign(vocabulary_.words().size(), 0);
}

std::uint64_t CorpusReader::add(std::uint64_t block, std::span<const std::string_view> sentences) {
  WordId most = vocabulary_.words().size() + kMostNewWords;
  const auto intern = [&](const Words& words, WordId* ids) {
    if (vocabulary_.words().size() > most) {
      finish();
      most = kMostNewWords;
    }
    vocabulary_.intern(words, ids);
    count({ids, words.count});
  };
  return add_ids(block, encoder_.encode(sentences, intern));
}

std::uint64_t CorpusReader::add(std::uint64_t block, const IndexedView& sentences) {
  Array<WordId> ids(sentences.words.count);
  vocabulary_.intern(sentences.words, ids.data());
  const EncodedView translated = translate(sentences.indices, ids, translated_);
  count(translated_.ids);
  return add_ids(block, translated);
}

void CorpusReader::count(std::span<WordId> ids) {
  counts_.resize(vocabulary_.words().size(), 0);
  for (const WordId id : ids) ++counts_[id];
  if (written_ == 0) return;
  for (WordId& id : ids) id += id > boundaries_.end_marker ? written_ : 0;
}

std::uint64_t CorpusReader::add_ids(std::uint64_t block, const EncodedView& sentences) {
  frame(sentences, boundaries_, framing_, stream_);
  if (!stream_.tokens.empty())
    store_->write(channels::kTokens[0], stream_.tokens, {{Sender(part_, block)}, id_});
  return stream_.tokens.size() - stream_.sentences();
}

void CorpusReader::finish() {
  const WordList& words = vocabulary_.words();
  for (WordId id = 0; id < words.size(); ++id) writer_.add(words[id], counts_[id]);
  writer_.flush();
  written_ += words.size();
  start_vocabulary();
}

std::size_t CorpusReader::vocabulary_bytes() const {
  const WordList& words = vocabulary_.words();
  return words.text().size() + (std::size_t{written_} + words.size()) * kReaderBytesPerWord;
}

void write_words(Store& store, std::uint32_t reader, const WordList& words,
                 std::span<const std::uint64_t> counts) {
  RecordWriter writer(store, channels::kWords[reader]);
  for (WordId id = 0; id < words.size(); ++id) writer.add(words[id], counts[id]);
  writer.flush();
}

void write_final_ids(Store& store, std::uint32_t reader, const Encoder::Lookup& lookup) {
  Array<WordId> ids;
  for (RecordReader words(store, channels::kWords[reader]);
       const CountedWords* counted = words.next();) {
    const std::size_t before = ids.size();
    ids.resize(before + counted->words().count);
    lookup(counted->words(), &ids[before]);
  }
  store.discard(channels::kWords[reader]);
  store.write(channels::kFinalIds[reader], ids);
}

}  // namespace hashgram
