#include "corpus/numbering.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "corpus/reader.hpp"
#include "corpus/word_sieve.hpp"
#include "platform/parallel.hpp"
#include "text/rewrite.hpp"

namespace hashgram {
namespace {

WordTally tally_listed_words(Store& store, std::span<const Partition<char>> partitions,
                             std::string_view listed, std::uint64_t memory,
                             const Normalizer& normalizer) {
  const auto lines = static_cast<std::uint64_t>(std::ranges::count_if(listed, is_whitespace)) + 1;
  if (VocabularySize size{lines, listed.size()}; size.numbering_bytes() > memory) {
    if (normalizer && !is_ascii(listed)) size += size;  // the corpus may have other forms of them
    throw VocabularyTooLarge(size);
  }
  WordTally tally(normalizer);
  Encoder().encode({&listed, 1}, [&](const Words& words, WordId*) { tally.add(words, {}); });
  for (const Partition<char> partition : partitions) {
    for (RecordReader reader(store, partition); const CountedWords* counted = reader.next();)
      tally.add_known(*counted);
  }
  if (tally.size().numbering_bytes() > memory) throw VocabularyTooLarge(tally.size());
  return tally;
}

// Returns a tally that has every word that the rule keeps, and perhaps others.
WordTally tally_words(Store& store, std::span<const std::uint32_t> readers,
                      const VocabularyRule& rule, const Normalizer& normalizer) {
  if (std::set(readers.begin(), readers.end()).size() < readers.size())
    throw std::length_error("a file has too many distinct words for one task; split the file");
  std::vector<Partition<char>> partitions;
  for (const std::uint32_t reader : readers) partitions.push_back(channels::kWords[reader]);
  if (rule.listed)
    return tally_listed_words(store, partitions, *rule.listed, rule.memory, normalizer);
  if (WordTally all(normalizer); all.add_within(store, partitions, rule.memory)) return all;
  return sift_words(store, partitions, rule, normalizer);
}

// Returns the words that the rule keeps, best first.
Array<RankedWord> rank_words(const WordTally& tally, const VocabularyRule& rule) {
  Array<RankedWord> words = tally.candidates(rule);
  const auto outranks = by_rank([&](std::uint64_t id) { return tally[static_cast<WordId>(id)]; });
  std::size_t comparisons = 0;
  const auto polling = [&](const RankedWord& a, const RankedWord& b) {
    if (++comparisons % (1 << 20) == 0) poll_interrupt();
    return outranks(a, b);
  };
  if (words.size() > rule.most_frequent) {
    std::nth_element(words.begin(), &words[rule.most_frequent], words.end(), polling);
    words.resize(rule.most_frequent);
  }
  std::sort(words.begin(), words.end(), polling);
  return words;
}

// Tells, for each word's id, whether it may stay in the model.
std::vector<bool> unpruned_words(const WordTally& tally, const VocabularyRule& rule) {
  std::vector<bool> unpruned(tally.size().spellings, !rule.unpruned);
  if (!rule.unpruned) return unpruned;
  WordBuffer listed;
  for (const std::string& word : *rule.unpruned) listed.add(word);
  Array<WordId> ids(rule.unpruned->size());
  tally.spellings().find(listed.view(), ids.data());
  for (const WordId id : ids) {
    if (id != kNoWord) unpruned[tally.word_of(id)] = true;
  }
  return unpruned;
}

struct CommonestSpelling {
  WordId id;
  unsigned seen = 0;  // how many spellings of the word occur
};

// Ties go to NFC, and then to the first in byte order, so the readers' order cannot matter.
CommonestSpelling commonest_spelling(const WordTally& tally, WordId word) {
  CommonestSpelling best{word};
  std::uint64_t most = 0;
  tally.for_each_spelling(word, [&](WordId id, std::uint64_t count) {
    best.seen += count > 0 ? 1 : 0;
    if (count > most || (count == most && best.id != word && tally[id] < tally[best.id])) {
      best.id = id;
      most = count;
    }
  });
  return best;
}

}  // namespace

NumberedWords number_words(Store& store, std::span<const std::uint32_t> readers,
                           const VocabularyRule& rule, const Normalizer& normalizer) {
  const WordTally tally = tally_words(store, readers, rule, normalizer);
  const std::vector<bool> unpruned = unpruned_words(tally, rule);

  NumberedWords numbering;
  WordList& spellings = numbering.spellings;
  Array<WordId> final_ids(tally.size().spellings, kUnknown);
  spellings.add(kUnknownText);
  if (rule.boundaries) {
    final_ids[WordTally::kStart] = numbering.start = spellings.add(kStartText);
    final_ids[WordTally::kEnd] = numbering.end = spellings.add(kEndText);
  }
  std::vector<WordId> pruned;
  for (const RankedWord& ranked : rank_words(tally, rule)) {
    const auto word = static_cast<WordId>(ranked.id);
    const CommonestSpelling commonest = commonest_spelling(tally, word);
    numbering.singletons += ranked.count == 1 ? 1 : 0;
    numbering.merged_spellings += commonest.seen > 1 ? 1 : 0;
    if (!unpruned[word] || (rule.pruned_count > 0 && ranked.count <= rule.pruned_count)) {
      pruned.push_back(word);
    } else {
      final_ids[word] = spellings.add(tally[commonest.id]);
      numbering.other_forms += commonest.id != word ? 1 : 0;
      numbering.unseen_words += ranked.count == 0 ? 1 : 0;
    }
  }
  numbering.ids = numbering.words = spellings.size();
  for (const WordId word : pruned) final_ids[word] = numbering.ids++;
  if (!rule.boundaries) {
    spellings.add(kStartText);
    spellings.add(kEndText);
  }

  for (WordId id = 0; id < final_ids.size(); ++id) final_ids[id] = final_ids[tally.word_of(id)];
  parallel_for(readers.size(), rule.threads, [&](std::size_t i) {
    write_final_ids(store, readers[i], [&](const Words& words, WordId* ids) {
      tally.spellings().find(words, ids);
      for (WordId& id : std::span(ids, words.count)) id = id == kNoWord ? kUnknown : final_ids[id];
    });
  });
  return numbering;
}

}  // namespace hashgram
