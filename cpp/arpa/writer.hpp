#pragma once

#include <string>
#include <vector>

#include "table/listing.hpp"

namespace hashgram {

// A table as ARPA text, in parts that threads can format at once and that are written in order.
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
