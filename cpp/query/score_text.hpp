// Formats scores as text. Doing that in Python would take longer than computing them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "query/batch.hpp"

namespace hashgram {

// Writes one number on each line, with six decimals.
Array<char> format_lines(std::span<const double> values);

// Writes a line for each token, with its log10, its backoff and its n-gram, and then a line with
// the sentence's total.
std::string format_explanations(const Scorer& scorer, Texts sentences);

// A column of a table, with one value for each row. If it has `labels`, its integers are indices
// into those.
struct CsvColumn {
  std::variant<std::span<const std::int64_t>, std::span<const double>> values;
  std::vector<std::string_view> labels;
};
// Writes a line for each row, with commas between its cells. Reals have six decimals.
Array<char> format_csv(std::span<const CsvColumn> columns, std::size_t rows);

}  // namespace hashgram
