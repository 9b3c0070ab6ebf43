// The size of a text as it was written, whatever its tokens are.
#pragma once

#include <cstdint>
#include <string_view>

#include "text/lines.hpp"
#include "vocab/ids.hpp"

namespace hashgram {

inline std::int64_t character_count(std::string_view text) {
  std::int64_t count = 0;
  for (const char byte : text) count += static_cast<int>((byte & 0xC0) != 0x80);
  return count;
}

inline std::int64_t word_count(std::string_view text) {
  std::int64_t count = text.empty() || is_whitespace(text[0]) ? 0 : 1;
  for (std::size_t i = 1; i < text.size(); ++i)
    count += static_cast<int>(is_whitespace(text[i - 1]) > is_whitespace(text[i]));
  return count;
}

// A line without what only marks its ends: a carriage return, or <s> and </s>.
inline std::string_view without_line_marks(std::string_view line) {
  if (const auto bare = trim(line); bare.starts_with("<s> ") && bare.ends_with(" </s>"))
    return trim(bare.substr(kStartText.size(), bare.size() - kStartText.size() - kEndText.size()));
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

}  // namespace hashgram
