// A small index of a model's first words, which are usually its most frequent.
//
// In a large vocabulary's own index, each frequent word lies in a page of its own. Here they share
// a few pages, and a lookup has no branch.
#pragma once

#include <atomic>

#include "platform/simd_portable.hpp"
#include "vocab/word_index.hpp"
#include "vocab/word_map.hpp"

namespace hashgram {

// Threads may share it. The index is only made once enough words have been looked up to repay that,
// so a model still opens at once.
class FrequentWords {
 public:
  FrequentWords() = default;
  FrequentWords(const FrequentWords&) = delete;
  FrequentWords& operator=(const FrequentWords&) = delete;
  ~FrequentWords() = default;

  // Gives each word its id in `word_map`, which must be able to spell its words.
  // find_others(words, ids) is called for those that the index lacks.
  template <class FindOthers>
  void find(const WordMap& word_map, const Words& words, WordId* ids,
            const FindOthers& find_others) const {
    if (words.count < kGroup ||
        (!ready_.load(std::memory_order_acquire) && !prepare(word_map, words.count)))
      return find_others(words, ids);
    for (std::size_t first = 0; first < words.count; first += kRun, ids += kRun) {
      Others others;
      const Words run = words.part(first, std::min(kRun, words.count - first));
      if (run.count < kGroup) return find_others(run, ids);
      const std::size_t count = find_run(run, ids, others);
      if (count == 0) continue;
      find_others(Words{words.text, others.edges.data(), count}, others.ids.data());
      for (std::size_t k = 0; k < count; ++k) ids[others.positions[k]] = others.ids[k];
    }
  }

 private:
  static constexpr std::size_t kRun = 2048;

  struct Others {
    std::array<std::uint32_t, kRun> positions;
    std::array<std::uint32_t, 2 * kRun> edges;
    std::array<WordId, kRun> ids;
  };

  // Counts some lookups, and makes the index if it is time. Returns whether it has made it.
  bool prepare(const WordMap& word_map, std::size_t lookups) const;
  // Takes at least kGroup words. Returns how many of them are left in `others`.
  std::size_t find_run(const Words& words, WordId* ids, Others& others) const;

  mutable std::atomic<std::size_t> lookups_{0};
  mutable std::atomic<bool> ready_{false};
  mutable Array<WordSlot> slots_;  // each word has one possible slot
};

}  // namespace hashgram
