#include "prune/graph.hpp"

#include "table/finder.hpp"

namespace hashgram {

Graph::Graph(const Table& table, unsigned orders, unsigned threads)
    : index_(table, threads), threads_(threads) {
  const NgramFinder finder(table);
  // An n-gram's context is its oldest word in front of its suffix's context.
  PagedArray<Place> contexts(table.spec().words);
  for (unsigned order = 1; order <= orders; ++order) {
    GraphLevel& level = levels_.emplace_back(index_.size(order));
    level.context = PagedArray<std::uint32_t>(level.size());
    for (const NgramRun& run : index_.runs(order)) {
      Array<NgramRun>& joined = level.sharing_suffixes;
      if (joined.empty() || joined.back().parent != run.parent) joined.push_back(run);
      joined[joined.size() - 1].end = run.end;
    }
    if (order == 1) continue;
    const auto lower =
        std::exchange(contexts, PagedArray<Place>(order < orders ? level.size() : 0));
    for_each_run(order, [&](const NgramRun& run) {
      WordId* words = level.word.data() + run.begin;
      index_.link(run, words, level.suffix.data() + run.begin);
      Array<Place> places = level.suffix_places(run, lower);
      if (order == 2)
        std::transform(words, words + run.size(), places.begin(), Place::of_word);
      else
        finder.extend_all(order - 1, places, words);
      index_.number_all(places, level.context.data() + run.begin);
      if (order < orders) std::ranges::copy(places, contexts.data() + run.begin);
    });
  }
}

}  // namespace hashgram
