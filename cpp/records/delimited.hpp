// Cuts CSV and TSV text into records and cells. Python decides what the file's dialect is.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "platform/array.hpp"

namespace hashgram {

struct Dialect {
  char delimiter;  // a line feed, if there is only one column
  bool is_quoted;
  bool is_padded;  // whether spaces at the start of a cell are dropped
};

// What a record shows about how it was written.
enum RecordSign : std::uint8_t {
  kHasText = 1,
  kBrokenQuote = 2,  // text follows a closing quote; the record is then one cell, as it stands
  kBareQuote = 4,    // a cell that is not quoted holds a quote
  kNeedlessQuotes = 8,
  kDoubledQuote = 16,
};

struct DelimitedRecords {
  std::vector<std::string_view> texts;  // without their last line feed
  std::vector<std::string_view> cells;
  Array<std::uint8_t> signs;
  // Where each record starts, and where the last one ends.
  Array<std::int64_t> first_cells{0}, first_lines{0};
  std::size_t bytes = 0;  // what lies beyond these is a record whose quote is still open
};

// Cells point into `text`, or into `unescaped`, which must be empty.
DelimitedRecords cut_records(std::string_view text, Dialect dialect, std::string& unescaped);

}  // namespace hashgram
