#include "merge/uniting.hpp"

#include <stdexcept>

#include "import/importer.hpp"
#include "platform/parallel.hpp"

namespace hashgram {
namespace {

// Lists the n-grams of each part after those of the one before.
void list_parts(std::span<const MixturePart> parts, std::vector<ImportedLevel>& levels,
                unsigned threads) {
  std::vector<NgramIndex> indexes;
  for (const MixturePart& part : parts) indexes.emplace_back(part.model->table(), threads);
  std::vector<std::size_t> firsts(parts.size());  // of each part's n-grams, one order down
  for (unsigned order = 2; order < levels.size(); ++order) {
    std::size_t size = 0;
    for (std::size_t p = 0; p < parts.size(); ++p)
      size += order <= parts[p].model->order() ? indexes[p].size(order) : 0;
    if (size > UINT32_MAX) throw std::length_error("this takes at most 2^32 n-grams of one order");
    levels[order] = {LinkedNgrams(size), {}, true};
    for (std::size_t p = 0, first = 0; p < parts.size(); ++p) {
      if (order > parts[p].model->order()) continue;
      const auto runs = indexes[p].runs(order);
      const std::span<const WordId> ids = parts[p].union_ids;
      parallel_for(runs.size(), threads, [&](std::size_t task) {
        WordId* words = levels[order].ngrams.word.data() + first + runs[task].begin;
        std::uint32_t* suffixes = levels[order].ngrams.suffix.data() + first + runs[task].begin;
        indexes[p].link(runs[task], words, suffixes);
        for (std::size_t i = 0; i < runs[task].size(); ++i) {
          words[i] = ids[words[i]];
          suffixes[i] = order == 2 ? ids[suffixes[i]] : firsts[p] + suffixes[i];
        }
      });
      firsts[p] = std::exchange(first, first + indexes[p].size(order));
    }
  }
}

}  // namespace

Pages unite(std::span<const MixturePart> parts, const WordList& words, unsigned threads) {
  // The importer plans its work from the unigrams, so they should be about right.
  const PagedArray<Values> unigrams(words.size());
  std::ranges::fill(unigrams, Values{-99, 0});
  ImportOptions options{.order = 1,
                        .expected_ngrams = 0,
                        .closes_sentences = parts[0].model->table().spec().closes_sentences};
  for (const MixturePart& part : parts) {
    const Table& table = part.model->table();
    if (part.union_ids.size() != table.spec().words ||
        std::ranges::max(part.union_ids) >= words.size())
      throw std::invalid_argument("each word of a model needs an id in the mixture");
    options.order = std::max(options.order, table.order());
    for (const std::uint64_t count : table.ngram_counts().subspan(1))
      options.expected_ngrams += count;
    for (WordId id = 0; id < part.union_ids.size(); ++id) {
      float& log10 = unigrams[part.union_ids[id]].log10;
      log10 = std::max(log10, table.unigrams()[id].log10);
    }
  }
  std::vector<ImportedLevel> levels(options.order + 1);
  levels[1].values = unigrams;
  list_parts(parts, levels, threads);
  return import_linked(options, words, std::move(levels), threads);
}

}  // namespace hashgram
