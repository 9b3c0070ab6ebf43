#include "ctc/contexts.hpp"

#include <cmath>
#include <numbers>

#include "ctc/labels.hpp"

namespace hashgram::ctc {

Contexts::Contexts(std::span<const Component> components) : components_(components) {
  for (const Component& component : components) stores_.emplace_back(*component.scorer);
}

Contexts::Id Contexts::add(std::span<const State> states) {
  const Id id = size();
  for (std::size_t i = 0; i < stores_.size(); ++i) stores_[i].add(states[i]);
  return id;
}

std::vector<State> Contexts::states(Id id) const {
  std::vector<State> states(stores_.size());
  for (std::size_t i = 0; i < stores_.size(); ++i) stores_[i].read(id, states[i]);
  return states;
}

std::uint32_t Contexts::hash(Id id) const {
  std::uint64_t hash = 0;
  for (const StateStore& store : stores_) {
    for (const WordId word : store.words(id)) hash = (hash + word + 2) * kTextHashBase;
    hash = (hash + 1) * kTextHashBase;
  }
  return static_cast<std::uint32_t>(hash >> 32);
}

void Contexts::keep(std::span<const Id> ids) {
  for (StateStore& store : stores_) store.keep(ids);
}

void Contexts::step_all(std::span<const Id> from, std::span<const WordId> words,
                        std::span<float> log10) {
  if (components_[0].ids.empty()) return stores_[0].step_all(from, words, log10);
  own_words_.resize(words.size());
  sums_.assign(words.size(), 0);
  for (std::size_t k = 0; k < stores_.size(); ++k) {
    const Component& component = components_[k];
    for (std::size_t i = 0; i < words.size(); ++i) own_words_[i] = component.ids[words[i]];
    stores_[k].step_all(from, own_words_, log10);
    for (std::size_t i = 0; i < words.size(); ++i)
      sums_[i] += component.weights[words[i]] * std::exp(log10[i] * std::numbers::ln10);
  }
  for (std::size_t i = 0; i < words.size(); ++i)
    log10[i] = static_cast<float>(std::log10(sums_[i]));
}

}  // namespace hashgram::ctc
