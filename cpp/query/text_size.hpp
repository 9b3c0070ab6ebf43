// The size of a text as it was written, whatever its tokens are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "text/lines.hpp"
#include "vocab/ids.hpp"

namespace hashgram {

// Counts the places from `first` up to `end` that pass a test. Sums of one byte vectorize best.
template <class Test>
std::int64_t count_places(std::size_t first, std::size_t end, const Test& test) {
  constexpr std::size_t kRun = 240;
  std::int64_t total = 0;
  for (; first < end; first += kRun) {
    std::uint8_t count = 0;
    for (std::size_t i = first; i < std::min(first + kRun, end); ++i) count += test(i);
    total += count;
  }
  return total;
}

inline std::int64_t character_count(std::string_view text) {
  return count_places(0, text.size(), [&](std::size_t i) { return (text[i] & 0xC0) != 0x80; });
}

inline std::int64_t word_count(std::string_view text) {
  const auto starts_word = [&](std::size_t i) {
    return is_whitespace(text[i - 1]) > is_whitespace(text[i]);
  };
  return (text.empty() || is_whitespace(text[0]) ? 0 : 1) +
         count_places(1, text.size(), starts_word);
}

// A line without what only marks its ends: a carriage return, or <s> and </s>.
inline std::string_view without_line_marks(std::string_view line) {
  if (const auto bare = trim(line); bare.starts_with("<s> ") && bare.ends_with(" </s>"))
    return trim(bare.substr(kStartText.size(), bare.size() - kStartText.size() - kEndText.size()));
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

}  // namespace hashgram
