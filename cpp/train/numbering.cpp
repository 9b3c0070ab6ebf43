#include "train/numbering.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "platform/parallel.hpp"
#include "vocab/normalizing_word_map.hpp"

namespace hashgram {
namespace {

constexpr WordId kStart = 1;
constexpr WordId kEnd = 2;
constexpr WordId kSpecials = 3;
// The memory that a build takes for each word, as measured in the stage that takes most.
constexpr std::uint64_t kBytesPerWord = 160;

// The words of all readers, with their total counts.
class MergedVocabulary {
 public:
  MergedVocabulary() {
    for (const auto special : {kUnknownText, kStartText, kEndText}) vocabulary_.intern(special);
  }

  template <class Spellings>
  Array<WordId> add(const Spellings& words, std::span<const std::uint64_t> counts) {
    constexpr std::size_t kBatch = 4096;
    Array<WordId> ids(words.size());
    WordSplitter splitter(Separators::kWithoutFormFeeds);
    for (std::size_t first = 0; first < words.size(); first += kBatch) {
      const std::size_t count = std::min<std::size_t>(kBatch, words.size() - first);
      splitter.clear();
      for (std::size_t i = first; i < first + count; ++i) splitter.append(words[i]);
      const Words split = splitter.split();
      if (split.count != count) throw std::invalid_argument("a word is empty or holds whitespace");
      vocabulary_.intern(split, &ids[first]);
      poll_interrupt();
    }
    counts_.resize(vocabulary_.words().size(), 0);
    for (std::size_t i = 0; i < counts.size(); ++i) counts_[ids[i]] += counts[i];
    return ids;
  }

  // Merges all spellings that have the same NFC into one word, which gets the id of the NFC form
  // and the commonest spelling. Call it after the last add(). Returns how many words had several
  // spellings.
  std::uint64_t merge_forms(const Normalizer& normalizer) {
    std::vector<OtherForm> forms;
    if (normalizer)
      forms = find_other_forms(words().size(), [&](WordId id) { return words()[id]; }, normalizer);
    Array<WordId> targets;
    for (const OtherForm& form : forms) targets.push_back(vocabulary_.intern(form.composed));
    counts_.resize(words().size(), 0);
    merged_.resize(words().size());
    std::iota(merged_.begin(), merged_.end(), 0);
    commonest_ = merged_;

    Array<std::uint8_t> seen_forms(words().size(), 0);
    for (const WordId id : targets) seen_forms[id] = counts_[id] > 0 ? 1 : 0;
    std::uint64_t with_several = 0;
    for (std::size_t i = 0; i < forms.size(); ++i) {
      const WordId id = forms[i].id;
      const WordId target = merged_[id] = targets[i];
      // Ties go to NFC, and then to the first in byte order, so the readers' order cannot matter.
      WordId& best = commonest_[target];
      if (counts_[id] > counts_[best] ||
          (counts_[id] == counts_[best] && best != target && words()[id] < words()[best]))
        best = id;
      if (counts_[id] == 0 || seen_forms[target] == 2) continue;
      if (++seen_forms[target] == 2) ++with_several;
    }
    for (const OtherForm& form : forms) counts_[merged_[form.id]] += counts_[form.id];
    return with_several;
  }

  [[nodiscard]] WordId canonical(WordId id) const { return merged_[id]; }
  [[nodiscard]] WordId commonest_form(WordId id) const { return commonest_[id]; }
  [[nodiscard]] const WordList& words() const { return vocabulary_.words(); }
  [[nodiscard]] std::uint64_t count(WordId id) const { return counts_[id]; }

  // Returns all but the special words, sorted by falling count and then by spelling.
  [[nodiscard]] Array<WordId> ranked() const {
    struct Entry {
      std::uint64_t count;
      std::uint64_t prefix;
      WordId id;
    };
    Array<Entry> entries;
    entries.reserve(words().size());
    for (WordId id = kSpecials; id < words().size(); ++id) {
      if (merged_[id] != id) continue;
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
  GrowingVocabulary vocabulary_;
  Array<std::uint64_t> counts_;
  Array<WordId> merged_;
  Array<WordId> commonest_;
};

std::vector<bool> membership(const MergedVocabulary& merged, std::span<const WordId> ids,
                             bool otherwise) {
  std::vector<bool> member(merged.words().size(), otherwise);
  for (const WordId id : ids) member[merged.canonical(id)] = true;
  return member;
}

}  // namespace

WordList number_words(Job& job, std::span<const std::uint32_t> readers, const VocabularyRule& rule,
                      const Normalizer& normalizer) {
  Store& store = *job.store;
  MergedVocabulary merged;
  for (const std::uint32_t reader : readers) {
    const WordList words = WordList::from_parts(store.read_all(channels::kWordOffsets[reader]),
                                                store.read_all(channels::kWordText[reader]));
    store.write(channels::kMergedIds[reader],
                merged.add(words, store.read_all(channels::kWordCounts[reader])));
    store.discard(channels::kWordOffsets[reader]);
    store.discard(channels::kWordText[reader]);
    store.discard(channels::kWordCounts[reader]);
    if (const std::uint64_t bytes =
            merged.words().size() * kBytesPerWord + 4 * merged.words().text().size();
        bytes > rule.memory) {
      throw std::length_error(
          "the memory budget is too small for the corpus's vocabulary, which alone needs " +
          std::to_string(bytes >> 20) + "M or more; raise the budget by " +
          std::to_string(((bytes - rule.memory) >> 20) + 1) + "M at least");
    }
  }
  const WordId read = merged.words().size();
  const std::vector<std::string> none;
  const auto listed_ids = merged.add(rule.listed ? *rule.listed : none, {});
  const auto unpruned_ids = merged.add(rule.unpruned ? *rule.unpruned : none, {});
  const WordId given = merged.words().size();
  Numbering& numbering = job.numbering;
  numbering.merged_spellings = merged.merge_forms(normalizer);
  const WordId size = merged.words().size();
  const auto listed = membership(merged, listed_ids, !rule.listed);
  const auto unpruned = membership(merged, unpruned_ids, !rule.unpruned);
  const std::uint64_t threshold = job.options.prune.empty() ? 0 : job.options.prune[0];

  WordList spellings;
  Array<WordId> final_ids(size, kUnknown);
  spellings.add(kUnknownText);
  if (job.options.boundaries) {
    final_ids[kStart] = numbering.start = spellings.add(kStartText);
    final_ids[kEnd] = numbering.end = spellings.add(kEndText);
  }
  std::vector<WordId> pruned;
  std::uint64_t taken = 0;
  for (const WordId id : merged.ranked()) {
    const std::uint64_t count = merged.count(id);
    const bool only_unpruned = id >= read && id < given && count == 0 && !rule.listed;
    if (!listed[id] || only_unpruned || count < rule.min_count ||
        merged.words()[id] == rule.unknown_token)
      continue;
    if (taken++ == rule.most_frequent) break;
    numbering.singletons += count == 1 ? 1 : 0;
    if (!unpruned[id] || (threshold > 0 && count <= threshold)) {
      pruned.push_back(id);
    } else {
      final_ids[id] = spellings.add(merged.words()[merged.commonest_form(id)]);
      numbering.other_forms += merged.commonest_form(id) != id ? 1 : 0;
      numbering.unseen_words += count == 0 ? 1 : 0;
    }
  }
  numbering.ids = numbering.words = spellings.size();
  for (const WordId id : pruned) final_ids[id] = numbering.ids++;
  if (!job.options.boundaries) {
    spellings.add(kStartText);
    spellings.add(kEndText);
  }

  for (const std::uint32_t reader : readers) {
    auto ids = store.read_all(channels::kMergedIds[reader]);
    for (WordId& id : ids) id = final_ids[merged.canonical(id)];
    store.discard(channels::kMergedIds[reader]);
    store.write(channels::kFinalIds[reader], ids);
    poll_interrupt();
  }
  return spellings;
}

}  // namespace hashgram
