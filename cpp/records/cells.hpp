// The text of single values in CSV and JSON.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "platform/array.hpp"

namespace hashgram {

// Whether a cell of CSV holds a quote, a line break or one of the delimiters.
bool needs_quotes(std::string_view cell, std::string_view delimiters);
void append_quoted(std::string_view cell, std::string& out);

void append_number(std::int64_t value, std::string& out);
// Writes 2 as "2.0", so that readers which infer a column's type see a float.
void append_number(double value, std::string& out);

// Reads a valid JSON value. Returns false, and adds nothing, unless it is an array of token ids.
bool append_ids(std::string_view json, Array<std::uint32_t>& ids);

}  // namespace hashgram
