#include "train/count_text.hpp"

#include <charconv>
#include <string>

#include "text/lines.hpp"
#include "vocab/encoder.hpp"

namespace hashgram {
namespace {

// This has a partition for each order, and a chunk for each block, whose tag is its word list. A
// chunk has the ids of all its n-grams, and then their counts.
constexpr Channel<WordId> kParsedNgrams{1};
// These have a partition for each word list.
constexpr Channel<std::uint64_t> kParsedOffsets{2};
constexpr Channel<char> kParsedText{3};
constexpr Channel<std::uint64_t> kParsedFrequencies{4};

// Every word list starts with our three special words. While it grows, Google's spellings of them
// come before those.
constexpr std::array<std::string_view, 3> kGoogleSpecials{"<UNK>", "<S>", "</S>"};
constexpr WordId kAliases = kGoogleSpecials.size();
constexpr WordId kParsedStart = 1;
constexpr WordId kParsedEnd = 2;

std::uint64_t capped_sum(std::uint64_t a, std::uint64_t b) {
  return std::min(a + b, 2 * kMaxTokens);
}

[[noreturn]] void refuse_count_line(std::uint64_t line, const std::string& cause) {
  throw FormatError("line " + std::to_string(line) + ": " + cause);
}

// Removes the count from the end of a line, which leaves the n-gram. A blank line has neither.
std::uint64_t take_count(std::string_view& text, std::uint64_t line) {
  text = trim(text);
  if (text.empty()) return 0;
  std::size_t start = text.size();
  while (start > 0 && !is_whitespace(text[start - 1])) --start;
  const std::string_view field = text.substr(start);
  text = trim(text.substr(0, start));

  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), count);
  if (text.find('\t') != std::string_view::npos) {
    refuse_count_line(line,
                      "it has more than two columns; a line must have only an n-gram, a tab and a "
                      "count, with spaces between the words");
  }
  if (end != field.data() + field.size()) {
    refuse_count_line(line, "it must end in a count, which is a whole number, not in '" +
                                std::string(field.substr(0, 40)) + "'");
  }
  if (text.empty()) refuse_count_line(line, "it has a count but no n-gram");
  if (error != std::errc{} || count > kMaxTokens)
    refuse_count_line(line, "the count is above the limit of 2^53");
  return count;
}

}  // namespace

// Parses blocks on one thread at a time, and numbers the words in them.
class CountText::Reader {
 public:
  explicit Reader(std::uint32_t word_list) : word_list_(word_list) {
    for (const auto alias : kGoogleSpecials) vocabulary_.intern(alias);
    for (const auto special : {kUnknownText, kStartText, kEndText}) vocabulary_.intern(special);
  }

  Summary parse(std::span<const std::string_view> lines, std::uint64_t first_line, unsigned order) {
    texts_.assign(lines.begin(), lines.end());
    counts_.resize(lines.size());
    for (std::size_t i = 0; i < lines.size(); ++i)
      counts_[i] = take_count(texts_[i], first_line + i);
    const EncodedView encoded = encoder_.encode(texts_, [this](const Words& words, WordId* ids) {
      vocabulary_.intern(words, ids);
      for (WordId& id : std::span(ids, words.count)) id -= id < kAliases ? 0 : kAliases;
    });
    frequencies_.resize(vocabulary_.words().size() - kAliases, 0);

    Summary summary{};
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (counts_[i] == 0) continue;
      const auto ngram =
          encoded.ids.subspan(encoded.offsets[i], encoded.offsets[i + 1] - encoded.offsets[i]);
      check(ngram, first_line + i);
      OrderSummary& level = summary[ngram.size() - 1];
      if (ngram.front() == kParsedStart) level.starting = capped_sum(level.starting, counts_[i]);
      if (ngram.back() == kParsedEnd) level.ending = capped_sum(level.ending, counts_[i]);
      // <s> is never predicted, and as a context it occurs as often as </s>.
      if (ngram.size() == 1 && ngram[0] == kParsedStart) continue;
      ++level.ngrams;
      level.total = capped_sum(level.total, counts_[i]);
      if (ngram.size() == 1) frequencies_[ngram[0]] += counts_[i];
      if (ngram.size() > order) continue;
      NgramList& list = lists_[ngram.size() - 1];
      list.words.append(ngram.begin(), ngram.end());
      list.values.push_back(from_count(counts_[i]));
    }
    return summary;
  }

  // Writes the n-grams that were parsed last.
  void write_ngrams(Store& store, std::uint64_t block) {
    for (unsigned order = 1; order <= kMaxOrder; ++order) {
      auto& [_, cells, values] = lists_[order - 1];
      if (values.empty()) continue;
      const std::size_t ids = cells.size();
      cells.resize(ids + values.size() * sizeof(Values) / sizeof(WordId));
      std::memcpy(&cells[ids], values.data(), values.size() * sizeof(Values));
      store.write(kParsedNgrams[order], cells, {{Sender(0, block)}, word_list_});
      cells.clear();
      values.clear();
    }
  }

  void write_word_list(Store& store) const {
    const WordList& words = vocabulary_.words();
    Array<std::uint64_t> offsets;
    for (const std::uint64_t offset : words.offsets().subspan(kAliases))
      offsets.push_back(offset - words.offsets()[kAliases]);
    store.write(kParsedOffsets[word_list_], offsets);
    store.write(kParsedText[word_list_], words.text().subspan(words.offsets()[kAliases]));
    store.write(kParsedFrequencies[word_list_], frequencies_);
  }

  [[nodiscard]] std::size_t word_list_bytes() const {
    return vocabulary_.words().text().size() + frequencies_.size() * (4 * sizeof(WordSlot) + 16);
  }

 private:
  static void check(std::span<const WordId> ngram, std::uint64_t line) {
    if (ngram.size() > kMaxOrder)
      refuse_count_line(line, "an n-gram may have at most " + std::to_string(kMaxOrder) + " words");
    for (std::size_t i = 1; i < ngram.size(); ++i) {
      if (ngram[i] == kParsedStart || ngram[i - 1] == kParsedEnd) {
        refuse_count_line(
            line,
            "<s> or <S> may only start an n-gram, and </s> or </S> may only end one; IRSTLM's ngt "
            "and NLTK pad sentences in another way, so count the text with hashgram count");
      }
    }
  }

  std::uint32_t word_list_;
  GrowingVocabulary vocabulary_;
  Array<std::uint64_t> frequencies_;
  Encoder encoder_{Separators::kWithoutFormFeeds};
  std::vector<std::string_view> texts_;
  Array<std::uint64_t> counts_;
  std::array<NgramList, kMaxOrder> lists_;
};

CountText::CountText(std::shared_ptr<Store> store, unsigned order, std::uint64_t weight,
                     std::size_t word_list_bytes)
    : CountSource(weight),
      store_(std::move(store)),
      order_(order),
      word_list_bytes_(word_list_bytes) {}

CountText::~CountText() = default;

std::unique_ptr<CountText::Reader> CountText::take_reader() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Reader>(word_lists_++);
  auto reader = std::move(idle_.back());
  idle_.pop_back();
  return reader;
}

void CountText::add(std::uint64_t block, std::span<const std::string_view> lines,
                    std::uint64_t first_line) {
  auto reader = take_reader();
  const Summary added = reader->parse(lines, first_line, order_);
  reader->write_ngrams(*store_, block);
  const bool is_full = reader->word_list_bytes() > word_list_bytes_;
  if (is_full) reader->write_word_list(*store_);

  const std::scoped_lock lock(mutex_);
  if (!is_full) idle_.push_back(std::move(reader));
  std::ranges::transform(summary_, added, summary_.begin(), [](const auto& a, const auto& b) {
    return OrderSummary{a.ngrams + b.ngrams, capped_sum(a.total, b.total),
                        capped_sum(a.starting, b.starting), capped_sum(a.ending, b.ending)};
  });
}

void CountText::finish() {
  for (const auto& reader : std::exchange(idle_, {})) reader->write_word_list(*store_);
  for (unsigned order = 1; order <= order_; ++order) {
    for (Chunk& chunk : store_->chunks(kParsedNgrams[order])) {
      const auto size = chunk.size / (order * sizeof(WordId) + sizeof(Values));
      regions_.push_back({order, static_cast<std::uint32_t>(size), std::move(chunk)});
    }
  }
}

WordList CountText::words(std::uint32_t word_list, Array<std::uint64_t>& counts) const {
  counts = store_->read_all(kParsedFrequencies[word_list]);
  return WordList::from_parts(store_->read_all(kParsedOffsets[word_list]),
                              store_->read_all(kParsedText[word_list]));
}

SliceGroups CountText::groups(unsigned order, std::size_t capacity) const {
  SliceGroups all;
  std::size_t filled = 0;
  for (std::uint32_t index = 0; index < regions_.size(); ++index) {
    const Region& region = regions_[index];
    if (region.order != order) continue;
    if (all.empty() || filled + region.size > capacity) {
      all.emplace_back();
      filled = 0;
    }
    all.back().push_back({index, 0, region.size});
    filled += region.size;
  }
  return all;
}

// A file may be sorted, so the sample comes in short runs from every part of it.
std::vector<Slice> CountText::sample(unsigned order, std::uint64_t one_in) const {
  constexpr std::uint32_t kRun = 4;
  std::vector<Slice> slices;
  std::uint64_t next = 0;
  for (std::uint32_t index = 0; index < regions_.size(); ++index) {
    const Region& region = regions_[index];
    if (region.order != order) continue;
    for (; next < region.size; next += kRun * one_in) {
      const auto begin = static_cast<std::uint32_t>(next);
      slices.push_back({index, begin, std::min(begin + kRun, region.size)});
    }
    next -= region.size;
  }
  return slices;
}

std::uint32_t CountText::list(Slice slice, NgramList& ngrams) const {
  const auto& [order, size, chunk] = regions_.at(slice.region);
  const std::size_t ngram_bytes = order * sizeof(WordId);
  ngrams.order = order;
  ngrams.values.resize(slice.end - slice.begin);
  ngrams.words.resize(ngrams.size() * order);
  store_->read_bytes(chunk, slice.begin * ngram_bytes,
                     std::as_writable_bytes(std::span(ngrams.words)));
  store_->read_bytes(chunk, size * ngram_bytes + slice.begin * sizeof(Values),
                     std::as_writable_bytes(std::span(ngrams.values)));
  return chunk.label.tag;
}

}  // namespace hashgram
