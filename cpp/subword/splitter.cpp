#include "subword/splitter.hpp"

#include <algorithm>
#include <stdexcept>

#include "platform/parallel.hpp"
#include "text/lines.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kCutWindowBytes = 8192;
constexpr std::size_t kSmallestSlice = 64 << 10;
constexpr std::size_t kLargestSlice = 1280 << 10;
// Longer words on average mean a script without spaces, whose "words" seldom come again.
constexpr std::size_t kLongestMeanWord = 40;
// The library takes far more memory for its answers than the cache does, so it is asked in batches.
constexpr std::size_t kWordsAskedAtOnce = 8192;
constexpr std::size_t kBytesAskedAtOnce = 256 << 10;

// Tells whether the whitespace at `gap`, inside a sentence, is only line breaks amid visible ASCII.
bool joins_ascii(const char* gap) {
  const auto is_visible = [](char byte) { return byte > ' ' && byte <= '~'; };
  const char* next = gap;
  while (*next == '\n' || *next == '\r') ++next;
  return is_visible(gap[-1]) && is_visible(*next);
}

// Cuts sentences into words and finds their entries in a cache.
class WordFinder {
 public:
  WordFinder(const WordCache& cache, bool joins_lines, std::size_t most_new_words)
      : cache_(&cache), joins_lines_(joins_lines), most_new_words_(most_new_words) {}

  void find(std::span<const std::string_view> sentences, std::span<std::uint8_t> whole) {
    for (std::size_t i = 0, first = 0; i < sentences.size(); ++i) {
      ends_.push_back(splitter_.append(whole[i] != 0 ? "" : trim(sentences[i])));
      if (splitter_.size() < kCutWindowBytes && i + 1 < sentences.size()) continue;
      find_window(whole.subspan(std::exchange(first, i + 1)));
    }
  }

  [[nodiscard]] Words new_words() const { return new_list_.view(); }

  // Takes the entries that the new words have been given, and returns those of all the words.
  EncodedView finish(std::span<const WordId> new_entries) {
    for (const std::size_t at : new_positions_) entries_.ids[at] = new_entries[entries_.ids[at]];
    entries_.ids.resize(entries_.ids.size() + WordCache::kExpandsAhead, 0);
    return entries_.view();
  }

 private:
  Words cut_window(std::span<std::uint8_t> whole) {
    const Words parts = splitter_.split();
    std::uint32_t* edges = edges_.room_for(2 * parts.count + 2);
    std::size_t count = 0;
    for (std::size_t i = 0, part = 0, begin = 0; i < ends_.size(); begin = ends_[i++]) {
      const std::size_t first = count;
      edges[2 * count] = static_cast<std::uint32_t>(begin);
      for (const std::size_t last = splitter_.words_before(ends_[i]); part < last; ++part) {
        const std::uint32_t end = parts.edges[2 * part + 1];
        edges[2 * count + 1] = edges[2 * count + 2] = end;
        count += parts.text[end] == ' ' || (joins_lines_ && joins_ascii(parts.text + end)) ? 1 : 0;
      }
      if (ends_[i] - begin > kLongestMeanWord * (count - first) + 1) whole[i] = 1, count = first;
      entries_.offsets.push_back(static_cast<std::int64_t>(entries_.ids.size() + count));
    }
    return {parts.text, edges, count};
  }

  void find_window(std::span<std::uint8_t> whole) {
    const Words words = cut_window(whole);
    const std::size_t before = entries_.ids.size();
    entries_.ids.resize(before + words.count);
    WordId* entries = entries_.ids.data() + before;
    cache_->find(words, entries);
    for (std::size_t i = 0; i < words.count; ++i) {
      if (entries[i] != kNoWord) continue;
      new_words_.intern(words.part(i, 1), &entries[i]);
      if (entries[i] == new_list_.view().count) new_list_.add(words[i]);
      if (entries[i] >= most_new_words_) throw std::overflow_error("a line has too many new words");
      new_positions_.push_back(static_cast<std::uint32_t>(before + i));
    }
    splitter_.clear();
    ends_.clear();
    poll_interrupt();
  }

  const WordCache* cache_;
  bool joins_lines_;
  std::size_t most_new_words_;
  WordSplitter splitter_;
  Array<std::size_t> ends_;  // of the window's sentences
  Array<std::uint32_t> edges_;
  Encoded entries_{{}, {0}};  // a new word has its index among the new words
  GrowingVocabulary new_words_;
  WordBuffer new_list_;
  Array<std::uint32_t> new_positions_;
};

// Takes the flagged sentences from `flagged`, in order, and the others from `rest`.
Encoded interleaved(const EncodedView& rest, const EncodedView& flagged,
                    std::span<const std::uint8_t> flags) {
  Encoded all{{}, {0}};
  all.ids.reserve(rest.ids.size() + flagged.ids.size());
  for (std::size_t i = 0, next = 0; i < flags.size(); ++i) {
    const auto& [ids, offsets] = flags[i] != 0 ? flagged : rest;
    const std::size_t row = flags[i] != 0 ? next++ : i;
    all.ids.append(ids.begin() + offsets[row], ids.begin() + offsets[row + 1]);
    all.offsets.push_back(static_cast<std::int64_t>(all.ids.size()));
  }
  return all;
}

Encoded split_by_words(WordCache& cache, WordFinder finder,
                       std::span<const std::string_view> sentences, std::span<std::uint8_t> whole,
                       const SubwordLibrary& library) {
  finder.find(sentences, whole);
  const Words words = finder.new_words();
  Array<WordId> new_entries;
  for (std::size_t first = 0; first < words.count; first += kWordsAskedAtOnce) {
    const Words asked = words.part(first, std::min(kWordsAskedAtOnce, words.count - first));
    const Array<WordId> entries = cache.add(asked, library.split_words(asked));
    new_entries.append(entries.begin(), entries.end());
  }
  return cache.expand(finder.finish(new_entries), whole);
}

// Has the library split the flagged sentences. It knows the first sentence by the index `first`.
Encoded split_whole(WordCache& cache, std::span<const std::string_view> sentences,
                    std::span<const std::uint8_t> whole, std::size_t first,
                    const SubwordLibrary& library) {
  Encoded all{{}, {0}};
  Array<std::size_t> asked;
  for (std::size_t i = 0, bytes = 0; i < whole.size(); ++i) {
    if (whole[i] != 0) {
      asked.push_back(first + i);
      bytes += sentences[i].size() + sizeof(std::string_view);
    }
    if (asked.empty() || (bytes < kBytesAskedAtOnce && i + 1 < whole.size())) continue;
    Splits splits = library.split_sentences(asked);
    cache.adopt_extras(splits);
    const auto [ids, offsets] = splits.pieces.view();
    for (const std::int64_t end : offsets.subspan(1))
      all.offsets.push_back(static_cast<std::int64_t>(all.ids.size()) + end);
    all.ids.append(ids.begin(), ids.end());
    asked.clear();
    bytes = 0;
  }
  return all;
}

}  // namespace

std::shared_ptr<WordCache> SubwordSplitter::cache_with_room() {
  const std::scoped_lock lock(mutex_);
  if (!cache_ || cache_->bytes() > cache_bytes_) cache_ = std::make_shared<WordCache>(pieces_);
  return cache_;
}

IndexedText SubwordSplitter::split(std::span<const std::string_view> sentences,
                                   std::span<std::uint8_t> whole, const SubwordLibrary& library,
                                   unsigned threads) {
  std::size_t bytes = 0;
  for (const std::string_view sentence : sentences) bytes += sentence.size() + 1;
  const std::size_t slice_bytes = std::clamp(bytes / threads + 1, kSmallestSlice, kLargestSlice);
  Array<std::size_t> cuts{0};
  for (std::size_t i = 0, filled = 0; i + 1 < sentences.size(); ++i) {
    if ((filled += sentences[i].size() + 1) < slice_bytes) continue;
    cuts.push_back(i + 1);
    filled = 0;
  }
  cuts.push_back(sentences.size());

  std::vector<IndexedText> slices(cuts.size() - 1);
  parallel_for(slices.size(), threads, [&](std::size_t i) {
    const auto texts = sentences.subspan(cuts[i], cuts[i + 1] - cuts[i]);
    const auto flags = whole.subspan(cuts[i], texts.size());
    const std::shared_ptr<WordCache> cache = cache_with_room();
    Encoded pieces = split_by_words(*cache, {*cache, pieces_.joins_lines, most_new_words_}, texts,
                                    flags, library);
    if (const Encoded rest = split_whole(*cache, texts, flags, cuts[i], library);
        rest.view().sentences() > 0)
      pieces = interleaved(pieces.view(), rest.view(), flags);
    slices[i] = cache->spelled(std::move(pieces));
  });
  for (std::size_t i = 1; i < slices.size(); ++i) slices[0].append(std::exchange(slices[i], {}));
  return std::move(slices[0]);
}

}  // namespace hashgram
