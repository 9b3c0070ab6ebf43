#include "stages/insert.hpp"

#include <algorithm>

namespace hashgram {

ShardTrie start_trie(const BuildJob& job, std::uint32_t index, std::uint64_t rows) {
  const Shard& shard = job.plan[index];
  ShardTrie trie(shard.last_order);
  if (index == 0) {
    Array<NgramKey> words(job.numbering.ids);
    for (WordId word = 0; word < words.size(); ++word) words[word] = {word, 0};
    trie.level(1) = Interner(std::move(words));
    return trie;
  }
  rows = std::min(rows, job.workload.shard_rows * 2);
  // This guesses what share of the rows are distinct. A level grows if the guess is too low.
  for (unsigned order = 1; order <= trie.orders(); ++order) {
    trie.level(order).reserve(rows * std::min(order, 5U) / 7);
  }
  return trie;
}

void finish_trie(const BuildJob& job, std::uint32_t index, ShardTrie& trie) {
  for (unsigned order = 1; order <= trie.orders(); ++order) trie.level(order).drop_index();
  trie.save(*job.store, index);
}

}  // namespace hashgram
