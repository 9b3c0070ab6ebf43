#include "prune/graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "import/importer.hpp"

namespace hashgram {
namespace {

float from_log10(float value) { return std::exp2(value * 3.321928095F); }

}  // namespace

Graph::Graph(const Table& table, unsigned orders, unsigned threads)
    : table_(&table), index_(table), levels_(orders) {
  for (unsigned order = 1; order <= orders; ++order) {
    GraphLevel& level = levels_[order - 1];
    level.suffix = level.context = Array<std::uint32_t>(index_.size(order), 0);
    level.probability = level.backoff = Array<float>(index_.size(order), 0);
    for_each_list(order, threads, [&](const NgramList& list, auto numbers) {
      Array<std::uint32_t> suffixes(list.size(), 0);
      Array<std::uint32_t> contexts(list.size(), 0);
      if (order > 1 && list.size() > 0) {
        index_.find_all(list.words.data() + 1, order - 1, order, suffixes);
        index_.find_all(list.words.data(), order - 1, order, contexts);
      }
      for (std::size_t i = 0; i < list.size(); ++i) {
        level.probability[numbers[i]] = from_log10(list.values[i].log10);
        level.backoff[numbers[i]] = from_log10(list.values[i].log10_backoff);
        level.suffix[numbers[i]] = suffixes[i];
        level.context[numbers[i]] = contexts[i];
      }
    });
  }
  if (const WordId start = table.vocabulary().boundaries().start; start != kNoWord)
    levels_[0].probability[start] = 0;
}

void Graph::for_each_list(
    unsigned order, unsigned threads,
    const std::function<void(const NgramList&, std::span<const std::uint32_t>)>& visit) const {
  const std::vector<Slice> slices = slices_of(*table_, order);
  parallel_for(slices.size(), threads, [&](std::size_t task) {
    NgramList list;
    Array<std::uint32_t> numbers;
    index_.list(slices[task], list, numbers);
    visit(list, numbers);
  });
}

Pages with_values(const Table& table, const Graph& graph, std::uint64_t expected_ngrams,
                  const std::function<Array<Values>(unsigned)>& values, unsigned threads) {
  WordList words;
  Array<Values> unigrams;
  Array<WordId> new_ids;
  for (const Values given : values(1)) {
    const std::string_view word = table.vocabulary().spelling(new_ids.size());
    new_ids.push_back(std::isnan(given.log10) ? kNoWord : words.add(word));
    if (new_ids.back() != kNoWord) unigrams.push_back(given);
  }
  const bool renumbers = unigrams.size() < new_ids.size();
  Importer importer({.order = graph.order(),
                     .expected_ngrams = expected_ngrams,
                     .closes_sentences = table.spec().closes_sentences},
                    std::move(words), std::move(unigrams));
  for (unsigned order = 2; order <= graph.order(); ++order) {
    const Array<Values> level = values(order);
    const auto groups = slice_groups(table, order, 4 * Importer::kFeedSize);
    parallel_for(groups.size(), threads, [&](std::size_t group) {
      Importer::Feed feed(importer, {order, group}, order);
      NgramList list;
      Array<std::uint32_t> numbers;
      for (const Slice slice : groups[group]) {
        graph.index().list(slice, list, numbers);
        if (renumbers) {
          for (WordId& word : list.words) word = new_ids[word];
        }
        for (std::size_t i = 0; i < list.size(); ++i) {
          const Values given = level[numbers[i]];
          if (!std::isnan(given.log10)) feed.add(list[i], given);
        }
      }
      feed.close();
    });
  }
  return importer.finish(threads).image;
}

}  // namespace hashgram
