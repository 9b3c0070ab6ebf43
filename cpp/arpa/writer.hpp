#pragma once

#include <memory>
#include <string>
#include <vector>

#include "arpa/ngram_sorter.hpp"

namespace hashgram {

// Writes a table as ARPA text, one order after another. Threads may format an order's parts at the
// same time, and the caller writes them in order.
class ArpaWriter {
 public:
  ArpaWriter(const Table& table, bool sort, const Allowance& allowance);

  // Returns the number of parts, which is never 0.
  std::size_t start_order(unsigned order);
  // A part can be formatted only once.
  [[nodiscard]] Array<char> format(std::size_t part) const;

 private:
  [[nodiscard]] std::string heading() const;
  void append(std::span<const WordId> ids, std::span<const Values> all_values,
              Array<char>& text) const;

  const Table* table_;
  std::unique_ptr<NgramSorter> sorter_;
  std::vector<std::vector<Slice>> groups_;  // of each part, unless they are sorted
  std::size_t parts_ = 0;
  unsigned order_ = 0;
};

}  // namespace hashgram
