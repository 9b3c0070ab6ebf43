#pragma once

#include <string>
#include <vector>

#include "table/listing.hpp"

namespace hashgram {

// Writes a table as ARPA text. Threads may format its parts at the same time, and the caller writes
// them in order.
class ArpaWriter {
 public:
  explicit ArpaWriter(const Table& table);

  [[nodiscard]] std::size_t parts() const { return parts_.size(); }
  [[nodiscard]] Array<char> format(std::size_t part) const;

 private:
  struct Part {
    std::string heading;
    std::vector<Slice> slices;
  };

  void append(const NgramList& list, Array<char>& text) const;

  const Table* table_;
  std::vector<Part> parts_;
};

}  // namespace hashgram
