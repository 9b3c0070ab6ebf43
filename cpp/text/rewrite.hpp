// Lower-cases or normalizes many texts. The host has the Unicode tables, and is called only once
// for each megabyte of the texts that need them.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/nfc.hpp"

namespace hashgram {

bool is_ascii(std::string_view text);
// A quick test, which may give false for a text that has no other capitals.
bool has_only_ascii_capitals(std::string_view text);
// Appends the text with A to Z in lower case.
void append_lower_ascii(std::string_view text, std::string& out);

class Rewritten {
 public:
  // Applies `rewrite` to each text unless stays(text). It is given the texts joined by the byte
  // 0xFF, which UTF-8 never has. It must keep those bytes. An empty function changes nothing.
  Rewritten(std::span<const std::string_view> texts, bool (*stays)(std::string_view),
            const Normalizer& rewrite);

  [[nodiscard]] std::span<const std::string_view> texts() const { return texts_; }

 private:
  std::vector<std::string_view> texts_;
  std::deque<std::string> results_;
};

}  // namespace hashgram
