#include "build/numbering.hpp"

#include <algorithm>
#include <stdexcept>

#include "platform/parallel.hpp"

namespace hashgram {
namespace {

constexpr WordId kStart = 1;
constexpr WordId kEnd = 2;
constexpr WordId kSpecials = 3;
constexpr std::uint64_t kBytesPerWord = 160;  // measured at its peak, in any stage

// The words of all readers, in NFC, with their total counts.
class Census {
 public:
  explicit Census(Normalizer normalizer) : normalizer_(std::move(normalizer)) {
    for (const auto special : {kUnknownText, kStartText, kEndText}) vocabulary_.intern(special);
  }

  template <class Spellings>
  Array<WordId> add(const Spellings& words, std::span<const std::uint64_t> counts) {
    constexpr std::size_t kBatch = 4096;
    Array<WordId> ids(words.size());
    std::string joined;
    WordSplitter splitter(Separators::kWithoutFormFeeds);
    for (std::size_t first = 0; first < words.size(); first += kBatch) {
      const std::size_t count = std::min<std::size_t>(kBatch, words.size() - first);
      joined.clear();
      for (std::size_t i = first; i < first + count; ++i) joined.append(words[i]).push_back(' ');
      splitter.clear();
      splitter.append(normalizer_ && !is_surely_nfc(joined) ? normalizer_(joined) : joined);
      const Words split = splitter.split();
      if (split.count != count) throw std::invalid_argument("a word is empty or holds whitespace");
      vocabulary_.intern(split, &ids[first]);
      poll_interrupt();
    }
    counts_.resize(vocabulary_.words().size(), 0);
    for (std::size_t i = 0; i < counts.size(); ++i) counts_[ids[i]] += counts[i];
    return ids;
  }

  [[nodiscard]] const WordList& words() const { return vocabulary_.words(); }
  [[nodiscard]] std::uint64_t count(WordId id) const { return counts_[id]; }

  // All but the special words, by falling count and then by spelling.
  [[nodiscard]] Array<WordId> ranked() const {
    struct Entry {
      std::uint64_t count;
      std::uint64_t prefix;
      WordId id;
    };
    Array<Entry> entries;
    entries.reserve(words().size());
    for (WordId id = kSpecials; id < words().size(); ++id) {
      std::uint64_t prefix = 0;
      words()[id].copy(reinterpret_cast<char*>(&prefix), sizeof prefix);
      entries.push_back({counts_[id], __builtin_bswap64(prefix), id});
    }
    std::size_t comparisons = 0;
    std::ranges::sort(entries, [&](const Entry& a, const Entry& b) {
      if (++comparisons % (1 << 20) == 0) poll_interrupt();
      if (a.count != b.count) return a.count > b.count;
      return a.prefix != b.prefix ? a.prefix < b.prefix : words()[a.id] < words()[b.id];
    });
    Array<WordId> ids(entries.size());
    std::ranges::transform(entries, ids.begin(), &Entry::id);
    return ids;
  }

 private:
  Normalizer normalizer_;
  GrowingVocabulary vocabulary_;
  Array<std::uint64_t> counts_;
};

std::vector<bool> membership(std::span<const WordId> ids, WordId size, bool otherwise) {
  std::vector<bool> member(size, otherwise);
  for (const WordId id : ids) member[id] = true;
  return member;
}

}  // namespace

WordList number_words(Job& job, std::span<const std::uint32_t> readers, const VocabularyRule& rule,
                      const Normalizer& normalizer) {
  Store& store = *job.store;
  Census census(normalizer);
  for (const std::uint32_t reader : readers) {
    ColumnReader columns(store, {Topic::kWords, reader});
    const auto offsets = columns.next<std::uint64_t>();
    const WordList words = WordList::from_parts(offsets, columns.next<char>());
    store.post({Topic::kMergedIds, reader}, {}, census.add(words, columns.next<std::uint64_t>()));
    store.discard({Topic::kWords, reader});
    if (const std::uint64_t bytes =
            census.words().size() * kBytesPerWord + 4 * census.words().text().size();
        bytes > rule.memory) {
      throw std::length_error(
          "the memory budget is too small for the corpus's vocabulary, which alone needs " +
          std::to_string(bytes >> 20) + "M or more; raise the budget by " +
          std::to_string(((bytes - rule.memory) >> 20) + 1) + "M at least");
    }
  }
  const WordId read = census.words().size();
  const std::vector<std::string> none;
  const auto listed_ids = census.add(rule.listed ? *rule.listed : none, {});
  const auto unpruned_ids = census.add(rule.unpruned ? *rule.unpruned : none, {});
  const WordId size = census.words().size();
  const auto listed = membership(listed_ids, size, !rule.listed);
  const auto unpruned = membership(unpruned_ids, size, !rule.unpruned);
  const std::uint64_t threshold = job.options.prune.empty() ? 0 : job.options.prune[0];

  WordList spellings;
  Array<WordId> final_ids(size, kUnknown);
  Numbering& numbering = job.numbering;
  spellings.add(kUnknownText);
  if (job.options.boundaries) {
    final_ids[kStart] = numbering.start = spellings.add(kStartText);
    final_ids[kEnd] = numbering.end = spellings.add(kEndText);
  }
  std::vector<WordId> pruned;
  std::uint64_t taken = 0;
  for (const WordId id : census.ranked()) {
    const std::uint64_t count = census.count(id);
    if (!listed[id] || (id >= read && !rule.listed) || count < rule.min_count) continue;
    if (taken++ == rule.most_frequent) break;
    numbering.singletons += count == 1 ? 1 : 0;
    if (!unpruned[id] || (threshold > 0 && count <= threshold)) {
      pruned.push_back(id);
    } else {
      final_ids[id] = spellings.add(census.words()[id]);
    }
  }
  numbering.ids = numbering.words = spellings.size();
  for (const WordId id : pruned) final_ids[id] = numbering.ids++;
  if (!job.options.boundaries) {
    spellings.add(kStartText);
    spellings.add(kEndText);
  }

  for (const std::uint32_t reader : readers) {
    auto ids = store.read_all<WordId>({Topic::kMergedIds, reader});
    for (WordId& id : ids) id = final_ids[id];
    store.discard({Topic::kMergedIds, reader});
    store.post({Topic::kRenumber, reader}, {}, ids);
    poll_interrupt();
  }
  return spellings;
}

}  // namespace hashgram
