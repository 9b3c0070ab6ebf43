#include "query/score_text.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include "query/explain.hpp"
#include "text/decimal.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kLongest = 64;  // a sum of floats has fewer than 50 digits

char* write_score(double value, char* out) {
  // Integers are quicker to write. They round as to_chars does, unless the value is near a tie.
  if (const double scaled = std::abs(value) * 1e6; scaled < 1e12) {
    const auto whole = static_cast<std::uint64_t>(scaled);
    if (const double rest = scaled - static_cast<double>(whole); std::abs(rest - 0.5) > 1e-3) {
      const std::uint64_t millionths = whole + (rest > 0.5 ? 1 : 0);
      if (value < 0) *out++ = '-';
      char* point = std::to_chars(out, out + kDecimalBytes, millionths / 1'000'000).ptr;
      out = std::to_chars(point, point + kDecimalBytes, 1'000'000 + millionths % 1'000'000).ptr;
      *point = '.';
      return out;
    }
  }
  return std::to_chars(out, out + kLongest - 1, value + 0.0, std::chars_format::fixed, 6).ptr;
}

}  // namespace

Array<char> format_lines(std::span<const double> values) {
  Array<char> text(values.size() * kLongest);
  char* out = text.data();
  for (const double value : values) {
    out = write_score(value, out);
    *out++ = '\n';
  }
  text.resize(out - text.data());
  return text;
}

std::string format_explanations(const Scorer& scorer, Texts sentences) {
  std::string text;
  const auto add_score = [&](double value) {
    std::array<char, kLongest> digits;
    text.append(1, '\t').append(digits.data(), write_score(value, digits.data()));
  };
  explain(scorer, sentences, {}, [&](std::span<const Explanation> steps) {
    double total = 0;
    for (const auto& [token, ngram, log10, backoff] : steps) {
      text += token;
      add_score(log10);
      add_score(backoff);
      for (std::size_t i = 0; i < ngram.size(); ++i)
        text.append(1, i == 0 ? '\t' : ' ').append(scorer.word_map().spelling(ngram[i]));
      text += '\n';
      total += log10;
    }
    text += "total";
    add_score(total);
    text += "\n\n";
  });
  return text;
}

Array<char> format_csv(std::span<const CsvColumn> columns, std::size_t rows) {
  for (const CsvColumn& column : columns) {
    if (std::visit([](auto values) { return values.size(); }, column.values) != rows)
      throw std::invalid_argument("a value is needed for each row");
  }
  Array<char> text;
  std::size_t size = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const CsvColumn& column : columns) {
      char* out = text.room_for(size + kLongest) + size;
      if (const auto* reals = std::get_if<1>(&column.values)) {
        out = write_score((*reals)[row], out);
      } else if (const std::int64_t value = std::get<0>(column.values)[row];
                 column.labels.empty()) {
        out = std::to_chars(out, out + kLongest, value).ptr;
      } else {
        const std::string_view label = column.labels.at(value);
        out = std::ranges::copy(label, text.room_for(size + label.size() + 1) + size).out;
      }
      *out++ = &column == &columns.back() ? '\n' : ',';
      size = out - text.data();
    }
  }
  text.resize(size);
  return text;
}

}  // namespace hashgram
