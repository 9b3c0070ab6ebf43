#pragma once

#include <vector>

#include "table/listing.hpp"

namespace hashgram {

// Writes a line for each n-gram of some orders. After its words and a tab comes its count, or else
// its log10 and, if the model follows ARPA's rule, a tab and its backoff. Threads may format the
// parts at the same time.
class NgramLines {
 public:
  NgramLines(const Table& table, unsigned first_order, unsigned last_order);

  [[nodiscard]] std::size_t parts() const { return parts_.size(); }
  [[nodiscard]] Array<char> format(std::size_t part) const;

 private:
  void append(const NgramList& list, Array<char>& text) const;

  const Table* table_;
  std::vector<std::vector<Slice>> parts_;
};

}  // namespace hashgram
