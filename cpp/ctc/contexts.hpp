// The language model as the search sees it: one n-gram model, a mixture of them, or none.
#pragma once

#include <vector>

#include "model/state_store.hpp"

namespace hashgram::ctc {

struct Component {
  const Scorer* scorer;
  // For each word of a mixture, this model's id for it, and the weight of this model's probability.
  // A model that stands alone has neither.
  std::vector<WordId> ids;
  std::vector<double> weights;
};

// The contexts that one search has reached. Each has a state of every component.
class Contexts {
 public:
  using Id = StateStore::Id;

  // The components must outlive this object.
  explicit Contexts(std::span<const Component> components);

  [[nodiscard]] Id size() const { return stores_.empty() ? 0 : stores_[0].size(); }
  Id add(std::span<const State> states);
  [[nodiscard]] std::vector<State> states(Id id) const;
  // Contexts with the same words have the same hash.
  [[nodiscard]] std::uint32_t hash(Id id) const;
  void keep(std::span<const Id> ids);

  // Works as StateStore::step_all does.
  void step_all(std::span<const Id> from, std::span<const WordId> words, std::span<float> log10);

 private:
  std::span<const Component> components_;
  std::vector<StateStore> stores_;
  Array<WordId> own_words_;
  Array<double> sums_;
};

}  // namespace hashgram::ctc
