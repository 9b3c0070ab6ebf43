#include "model/state_store.hpp"

#include <algorithm>
#include <bit>

namespace hashgram {

void StateStore::read(Id id, State& state) const {
  const std::uint32_t* cells = &cells_[id * stride()];
  state.length = cells[0];
  for (std::size_t i = 0; i < width_; ++i) {
    state.words[i] = cells[1 + i];
    state.backoffs[i] = std::bit_cast<float>(cells[1 + width_ + i]);
  }
}

StateStore::Id StateStore::add(const State& state) {
  const Id id = size();
  cells_.resize(cells_.size() + stride(), 0);
  std::uint32_t* cells = &cells_[id * stride()];
  cells[0] = std::min<std::uint32_t>(state.length, width_);
  for (std::size_t i = 0; i < cells[0]; ++i) {
    cells[1 + i] = state.words[i];
    cells[1 + width_ + i] = std::bit_cast<std::uint32_t>(state.backoffs[i]);
  }
  return id;
}

void StateStore::keep(std::span<const Id> ids) {
  Array<std::uint32_t> kept;
  kept.reserve(cells_.size());
  for (const Id id : ids) kept.append(&cells_[id * stride()], &cells_[id * stride()] + stride());
  cells_ = std::move(kept);
}

// The kernel overlaps its cache misses, and single steps do not. So scoring a run as a batch brings
// its n-grams into the cache, where the steps then find them.
void StateStore::fetch_ngrams(std::span<const Id> from, std::span<const WordId> next_words) {
  const WordId size = scorer_->word_map().size();
  tokens_.clear();
  for (std::size_t i = 0; i < from.size(); ++i)
    append_step(words(from[i]), next_words[i], size, tokens_);
  scorer_->score(tokens_, matches_);
}

void StateStore::step_all(std::span<const Id> from, std::span<const WordId> next_words,
                          std::span<float> log10) {
  constexpr std::size_t kLongestRun = 128;
  constexpr std::size_t kShortestRunToFetch = 8;
  State state;
  for (std::size_t first = 0; first < from.size(); first += kLongestRun) {
    const std::size_t count = std::min(kLongestRun, from.size() - first);
    if (count >= kShortestRunToFetch)
      fetch_ngrams(from.subspan(first, count), next_words.subspan(first, count));
    for (std::size_t i = first; i < first + count; ++i) {
      read(from[i], state);
      log10[i] = scorer_->step(state, next_words[i], state).log10;
      add(state);
    }
  }
}

}  // namespace hashgram
