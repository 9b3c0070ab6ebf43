#include "subword/word_cache.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace hashgram {
namespace {

constexpr std::size_t kMostPiecesOfAWord = 1 << 12;
// After a special word the library is called again, with one short word before the rest.
constexpr float kMostCostOfRestart = 64;

bool is_special_word(std::string_view word) {
  return word == kUnknownText || word == kStartText || word == kEndText;
}

std::size_t bytes_of(const GrowingVocabulary& vocabulary) {
  return vocabulary.words().text().size() + vocabulary.words().size() * (4 * sizeof(WordSlot) + 8);
}

}  // namespace

std::size_t WordCache::bytes() const {
  const std::shared_lock lock(mutex_);
  return bytes_of(words_) + bytes_of(extras_) + entries_.capacity() * sizeof(Entry) +
         long_splits_.capacity() * sizeof(WordId);
}

void WordCache::find(const Words& words, WordId* entries) const {
  const std::shared_lock lock(mutex_);
  if (entries_.empty())
    std::fill_n(entries, words.count, kNoWord);
  else
    words_.find(words, entries);
}

std::string_view WordCache::spelling(WordId piece) const {
  const WordId first_extra = pieces_->first_extra();
  return piece < first_extra ? pieces_->spellings[piece] : extras_.words()[piece - first_extra];
}

const std::string& WordCache::joined(std::span<const WordId> pieces) const {
  thread_local std::string text;
  text.clear();
  for (const WordId piece : pieces) text += spelling(piece);
  return text;
}

void WordCache::adopt_extras(Splits& splits) {
  const WordList& extras = splits.extras.words();
  if (extras.size() == 0) return;
  const WordId first_extra = pieces_->first_extra();
  const std::scoped_lock lock(mutex_);
  Array<WordId> ids;
  for (WordId i = 0; i < extras.size(); ++i) ids.push_back(first_extra + extras_.intern(extras[i]));
  for (WordId& piece : splits.pieces.ids) {
    if (piece >= first_extra) piece = ids[piece - first_extra];
  }
}

WordCache::Entry WordCache::make_entry(std::span<const WordId> pieces, WordUse use) {
  const WordId unused = pieces_->spellings.size();
  Entry entry{{unused, unused}, 0, 0, WordUse::kNowhere, false, false};
  if (use == WordUse::kNowhere || pieces.size() > kMostPiecesOfAWord) return entry;
  if (pieces_->unigram) {
    const std::string& word = joined(pieces);
    if (!is_special_word(word)) entry.margin = pieces_->unigram->margin(word, pieces);
    if (std::isnan(entry.margin)) return entry;
  }
  entry.use = use;
  entry.count = static_cast<std::uint16_t>(pieces.size());
  if (pieces.size() > 2) {
    entry.pieces[0] = static_cast<WordId>(long_splits_.size());
    long_splits_.append(pieces.begin(), pieces.end());
    return entry;
  }
  std::ranges::copy(pieces, entry.pieces.begin());
  entry.is_usual = use == WordUse::kAnywhere && std::ranges::max(entry.pieces) <= unused;
  return entry;
}

Array<WordId> WordCache::add(const Words& words, Splits splits) {
  adopt_extras(splits);
  const auto [pieces, offsets] = splits.pieces.view();
  Array<WordId> entries(words.count);
  const std::scoped_lock lock(mutex_);
  words_.intern(words, entries.data());
  const std::size_t known = entries_.size();  // another thread may have added some of the words
  entries_.resize(words_.words().size(), make_entry({}, WordUse::kNowhere));
  for (std::size_t i = 0; i < words.count; ++i) {
    if (entries[i] < known) continue;
    Entry& entry = entries_[entries[i]];
    entry = make_entry(pieces.subspan(offsets[i], offsets[i + 1] - offsets[i]), splits.uses[i]);
    entry.is_joined = words[i].starts_with('\n') || words[i].starts_with('\r');
    entry.is_usual = entry.is_usual && !entry.is_joined;
  }
  return entries;
}

// Returns the pieces that a word has at this point of its sentence, unless only the library knows.
std::optional<std::span<const WordId>> WordCache::follow_unigram(std::span<const WordId> pieces,
                                                                 float margin,
                                                                 RunningScore& running) const {
  const Unigram& unigram = *pieces_->unigram;
  const float before = running.value;
  const float lowest = unigram.lowest_without_restart(pieces.size());
  if (std::ranges::all_of(pieces, [&](WordId piece) { return piece < pieces_->first_extra(); })) {
    for (const WordId piece : pieces) running.value += unigram.scores()[piece];
    if (Unigram::is_clear(margin, running.value) && before > lowest) return pieces;
  }
  const std::string& word = joined(pieces);
  if (is_special_word(word)) {
    running = {before - kMostCostOfRestart, false};
    return pieces;
  }
  thread_local Array<WordId> chosen;
  running.value = unigram.segment(word, before, chosen);
  if (running.is_exact && std::ranges::find(chosen, kNoWord) == chosen.end()) return chosen;
  const bool restarted = running.value > before;
  if (restarted && !running.is_exact) return std::nullopt;
  const float largest = restarted ? 2 * before : running.value;
  return Unigram::is_clear(margin, largest) ? std::optional(pieces) : std::nullopt;
}

std::span<const WordId> WordCache::pieces_of(const Entry& entry) const {
  return {entry.count > 2 ? &long_splits_[entry.pieces[0]] : entry.pieces.data(), entry.count};
}

// Replaces the pieces from `first` on with those of the one word that they spell. Each joined half
// follows a kNoWord, and loses the sign for a space that it starts with.
bool WordCache::segment_again(std::size_t first, RunningScore& running, Array<WordId>& out) const {
  constexpr std::string_view kSpace = "\xe2\x96\x81";
  thread_local std::string word;
  thread_local Array<WordId> extras, chosen;
  word.clear(), extras.clear();
  for (std::size_t at = first; at < out.size(); ++at) {
    if (out[at] == kNoWord) continue;
    const std::string_view text = spelling(out[at]);
    const bool starts_half = at > first && out[at - 1] == kNoWord;
    if (starts_half && !text.starts_with(kSpace)) return false;
    word += text.substr(starts_half ? kSpace.size() : 0);
    if (out[at] >= pieces_->first_extra()) extras.push_back(out[at]);
  }
  if (!running.is_exact) return false;
  try {
    running.value = pieces_->unigram->segment(word, running.value, chosen);
  } catch (const std::invalid_argument&) {
    return false;
  }
  if (std::cmp_not_equal(std::ranges::count(chosen, kNoWord), extras.size())) return false;
  out.resize(first);
  for (std::size_t extra = 0; const WordId piece : chosen)
    out.push_back(piece == kNoWord ? extras[extra++] : piece);
  return extras.empty() || joined(std::span<const WordId>(out).subspan(first)) == word;
}

template <bool IsUnigram>
bool WordCache::expand_sentence(std::span<const WordId> entries, Array<WordId>& out) const {
  RunningScore running{0, IsUnigram && pieces_->unigram->can_decide_ties()};
  const float* scores = IsUnigram ? pieces_->unigram->scores().data() : nullptr;
  const float lowest = IsUnigram ? pieces_->unigram->lowest_without_restart(2) : 0;
  const Entry* table = entries_.data();
  // Where the latest word's pieces start, and the score before them.
  std::size_t word_start = out.size();
  float score_before = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::size_t before = out.size();
    out.resize(before + 2 * (entries.size() - i));
    WordId* at = out.data() + before;
    float score = running.value;
    for (; i < entries.size(); ++i) {
      prefetch(&table[entries.data()[i + kExpandsAhead]]);
      const Entry& entry = table[entries[i]];
      if (!entry.is_usual) break;
      if constexpr (IsUnigram) {
        const float after = score + scores[entry.pieces[0]] + scores[entry.pieces[1]];
        if (!Unigram::is_clear(entry.margin, after) || score <= lowest) break;
        word_start = at - out.data();
        score_before = std::exchange(score, after);
      }
      std::ranges::copy(entry.pieces, at);
      at += entry.count;
    }
    out.resize(at - out.data());
    if (i == entries.size()) break;

    const Entry& entry = table[entries[i]];
    const bool is_last = i + 1 == entries.size();
    if (entry.use == WordUse::kNowhere || (entry.use == WordUse::kNotLast && is_last)) return false;
    std::span<const WordId> pieces = pieces_of(entry);
    if constexpr (IsUnigram) {
      if (entry.is_joined) {
        out.push_back(kNoWord);
        out.append(pieces.begin(), pieces.end());
        if (!is_last && table[entries[i + 1]].is_joined) continue;
        running.value = score_before;
        if (!segment_again(word_start, running, out)) return false;
        continue;
      }
      word_start = out.size();
      score_before = running.value = score;
      const auto followed = follow_unigram(pieces, entry.margin, running);
      if (!followed) return false;
      pieces = *followed;
    }
    out.append(pieces.begin(), pieces.end());
  }
  return true;
}

Encoded WordCache::expand(const EncodedView& entries, std::span<std::uint8_t> whole) const {
  Encoded pieces{{}, {0}};
  pieces.ids.reserve(2 * entries.ids.size());
  const std::shared_lock lock(mutex_);
  for (std::size_t i = 0; i < entries.sentences(); ++i) {
    const auto words =
        entries.ids.subspan(entries.offsets[i], entries.offsets[i + 1] - entries.offsets[i]);
    if (!(pieces_->unigram ? expand_sentence<true>(words, pieces.ids)
                           : expand_sentence<false>(words, pieces.ids))) {
      whole[i] = 1;
      pieces.ids.resize(pieces.offsets.back());
    }
    pieces.offsets.push_back(static_cast<std::int64_t>(pieces.ids.size()));
  }
  return pieces;
}

IndexedText WordCache::spelled(Encoded pieces) const {
  IndexedText text{{}, std::move(pieces)};
  const Array<WordId> distinct = index_numbers(text.indices.ids);
  const std::shared_lock lock(mutex_);
  for (const WordId piece : distinct) text.words.add(spelling(piece));
  return text;
}

}  // namespace hashgram
