// The batched step, which decoders use to reach a model.
#pragma once

#include <span>

#include "model/scorer.hpp"

namespace hashgram {

// Numbered states of one model. A State has room for the highest order that any model may have,
// while these take only 8 · order - 4 bytes. Each thread needs its own store.
class StateStore {
 public:
  using Id = std::uint32_t;

  // The scorer must outlive the store.
  explicit StateStore(const Scorer& scorer) : scorer_(&scorer), width_(scorer.order() - 1) {}

  [[nodiscard]] Id size() const { return static_cast<Id>(cells_.size() / stride()); }
  // The words of a state, newest first.
  [[nodiscard]] std::span<const WordId> words(Id id) const {
    return {&cells_[id * stride()] + 1, cells_[id * stride()]};
  }
  void read(Id id, State& state) const;

  Id add(const State& state);
  void clear() { cells_.clear(); }
  // Drops every state but the given ones, which are numbered afresh in the order given.
  void keep(std::span<const Id> ids);

  // Scores words[i] after the state from[i], and adds the states that follow, in order.
  void step_all(std::span<const Id> from, std::span<const WordId> words, std::span<float> log10);

 private:
  [[nodiscard]] std::size_t stride() const { return 1 + 2 * width_; }
  void fetch_ngrams(std::span<const Id> from, std::span<const WordId> words);

  const Scorer* scorer_;
  std::size_t width_;
  Array<std::uint32_t> cells_;  // for each state, its length, its words and its backoffs
  Array<Token> tokens_;
  Matches matches_;
};

}  // namespace hashgram
