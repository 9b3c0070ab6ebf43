// The lines of one section of an ARPA file.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "model/values.hpp"
#include "text/words.hpp"

namespace hashgram {

// A fault, by its line within the text that was given.
struct LineFault : std::runtime_error {
  LineFault(std::uint64_t line, const std::string& cause) : std::runtime_error(cause), line(line) {}
  std::uint64_t line;  // from 0
};

// Some consecutive entries: `order` words for each.
struct ArpaEntries {
  Words words;
  Array<Values> values;
  Array<std::uint64_t> lines;
};

// Parses whole lines, and calls use() for each run of entries. Returns the number of lines, blank
// ones included. Throws LineFault.
std::uint64_t parse_arpa_entries(std::string_view text, unsigned order,
                                 const std::function<void(const ArpaEntries&)>& use);

// Text from a file, fit to be shown in a message.
std::string quoted(std::string_view text);

}  // namespace hashgram
