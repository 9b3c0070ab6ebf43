#include "corpus/word_tally.hpp"

#include "vocab/normalizing_word_map.hpp"

namespace hashgram {
namespace {

// However much memory there is, more spellings than this are quicker to add up in parts.
constexpr std::uint64_t kMostTalliedAtOnce = 1 << 24;

}  // namespace

RankedWord::RankedWord(std::uint64_t count, std::string_view spelling, std::uint64_t id)
    : count(count), id(id) {
  spelling.copy(reinterpret_cast<char*>(&prefix), sizeof prefix);
  prefix = __builtin_bswap64(prefix);
}

WordTally::WordTally(const Normalizer& normalizer) : normalizer_(&normalizer) {
  for (const auto special : {kUnknownText, kStartText, kEndText}) spellings_.intern(special);
  add_entries();
}

void WordTally::add_entries() {
  for (auto id = static_cast<WordId>(entries_.size()); id < spellings_.words().size(); ++id)
    entries_.push_back({0, id, kNoWord});
}

void WordTally::join(WordId spelling, WordId word) {
  add_entries();
  entries_[spelling].word = word;
  entries_[spelling].next = std::exchange(entries_[word].next, spelling);
}

void WordTally::add(const Words& words, std::span<const std::uint64_t> counts) {
  const WordList& list = spellings_.words();
  const WordId first = list.size();
  spellings_.intern(words, ids_.room_for(words.count));
  add_entries();
  for (std::size_t i = 0; i < counts.size(); ++i) entries_[ids_[i]].count += counts[i];

  const std::span<const char> added = list.text().subspan(list.offsets()[first]);
  if (!*normalizer_ || is_surely_nfc({added.data(), added.size()})) return;
  const auto spelling = [&](WordId i) { return list[first + i]; };
  for (const OtherForm& form : find_other_forms(list.size() - first, spelling, *normalizer_))
    join(first + form.id, spellings_.intern(form.composed));
}

void WordTally::add_known(const CountedWords& counted) {
  const Words words = counted.words();
  spellings_.find(words, ids_.room_for(words.count));
  if (*normalizer_ && !is_surely_nfc(counted.records())) {
    const auto unknown = [&](WordId i) { return ids_[i] == kNoWord ? words[i] : ""; };
    for (auto& [i, composed] :
         find_other_forms(static_cast<WordId>(words.count), unknown, *normalizer_)) {
      const std::array<std::uint32_t, 2> edges{0, static_cast<std::uint32_t>(composed.size())};
      WordId word = kNoWord;
      spellings_.find({composed.append(Words::kPadding, ' ').data(), edges.data(), 1}, &word);
      if (word != kNoWord && (ids_[i] = spellings_.intern(words[i])) == entries_.size())
        join(ids_[i], word);
    }
  }
  for (std::size_t i = 0; i < words.count; ++i) {
    if (ids_[i] != kNoWord) entries_[ids_[i]].count += counted.counts()[i];
  }
}

bool WordTally::add_within(Store& store, std::span<const Partition<char>> partitions,
                           std::uint64_t memory) {
  for (const Partition<char> partition : partitions) {
    for (RecordReader reader(store, partition); const CountedWords* counted = reader.next();) {
      add(counted->words(), counted->counts());
      if (size().numbering_bytes() > memory || size().spellings > kMostTalliedAtOnce) return false;
    }
  }
  return true;
}

Array<RankedWord> WordTally::candidates(const VocabularyRule& rule) const {
  Array<RankedWord> words;
  words.reserve(entries_.size());
  for (WordId word = kSpecials; word < entries_.size(); ++word) {
    if (word_of(word) != word) continue;
    std::uint64_t total = 0;
    for_each_spelling(word, [&](WordId, std::uint64_t count) { total += count; });
    if (total >= rule.min_count && (*this)[word] != rule.unknown_token)
      words.push_back({total, (*this)[word], word});
  }
  return words;
}

}  // namespace hashgram
