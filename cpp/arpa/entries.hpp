// Parses the lines of one section of an ARPA file.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "model/values.hpp"
#include "text/words.hpp"

namespace hashgram {

// An error, with its line number within the text that was parsed.
struct LineFault : std::runtime_error {
  LineFault(std::uint64_t line, const std::string& cause) : std::runtime_error(cause), line(line) {}
  std::uint64_t line;  // from 0
};

// Some consecutive entries. `words` has `order` words for each.
struct ArpaEntries {
  Words words;
  Array<Values> values;
  Array<std::uint64_t> lines;
};

// Parses whole lines, and calls use() for each run of entries. Returns the number of lines, blank
// ones included. Throws LineFault.
std::uint64_t parse_arpa_entries(std::string_view text, unsigned order,
                                 const std::function<void(const ArpaEntries&)>& use);

// Quotes text from a file for an error message, shortened and without control characters.
std::string quoted(std::string_view text);

}  // namespace hashgram
