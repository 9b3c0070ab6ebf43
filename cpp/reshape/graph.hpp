// A backoff model as flat arrays, in which each n-gram points to its suffix and its context.
#pragma once

#include <vector>

#include "table/listing.hpp"

namespace hashgram {

struct GraphLevel {
  Array<std::uint32_t> suffix;  // indices one order down; 0 for unigrams
  Array<std::uint32_t> context;
  Array<float> probability;
  Array<float> backoff;

  [[nodiscard]] std::size_t size() const { return probability.size(); }
};

// Within an order, n-grams are numbered as slices_of() and list_ngrams() give them.
class Graph {
 public:
  // Throws FormatError if a suffix or a context is missing, which only damage can cause.
  Graph(const Table& table, unsigned threads);

  [[nodiscard]] unsigned order() const { return static_cast<unsigned>(levels_.size()); }
  const GraphLevel& operator[](unsigned order) const { return levels_[order - 1]; }
  [[nodiscard]] std::uint32_t index(Table::Place place) const;

 private:
  const Table* table_;
  Array<std::uint32_t> first_index_;  // for each bucket
  std::vector<GraphLevel> levels_;
};

// For each n-gram of one order, as a context: the probability that its kept followers leave over,
// there and one order down. `kept` may be empty, for all.
struct Leftover {
  double own = 1;
  double lower = 1;
};
Array<Leftover> leftovers(const Graph& graph, unsigned order, std::span<const std::uint8_t> kept);

// For each order from 0, the chance that the model's own text so far ends in each n-gram.
std::vector<Array<float>> history_probabilities(const Graph& graph, const Boundaries& boundaries);

}  // namespace hashgram
