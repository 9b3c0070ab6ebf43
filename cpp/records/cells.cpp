#include "records/cells.hpp"

#include <array>

#include "text/decimal.hpp"
#include "text/lines.hpp"

namespace hashgram {

bool needs_quotes(std::string_view cell, std::string_view delimiters) {
  // A search for each character is quicker than find_first_of, or one vectorized loop for all.
  const auto occurs = [&](char each) { return cell.find(each) != std::string_view::npos; };
  return std::ranges::any_of(delimiters, occurs) || occurs('"') || occurs('\n') || occurs('\r');
}

void append_quoted(std::string_view cell, std::string& out) {
  out += '"';
  while (const std::size_t length = cell.find('"') + 1) {
    out.append(cell.substr(0, length)) += '"';
    cell.remove_prefix(length);
  }
  out.append(cell) += '"';
}

void append_number(std::int64_t value, std::string& out) {
  std::array<char, kDecimalBytes> digits;
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  out.append(digits.data(), end - digits.data());
}

void append_number(double value, std::string& out) {
  std::array<char, kDecimalBytes> digits;
  const std::string_view text(digits.data(), write_decimal(value, digits.data()));
  out += text;
  if (std::ranges::all_of(text, [](char each) { return each != '.' && each <= '9'; })) out += ".0";
}

bool append_ids(std::string_view json, Array<std::uint32_t>& ids) {
  if (!json.starts_with('[')) return false;
  const std::size_t before = ids.size();
  const char *at = json.data() + 1, *end = json.data() + json.size();
  while (at != end && *at != ']') {
    if (*at == ',' || is_whitespace(*at)) {
      ++at;
      continue;
    }
    std::uint32_t id = 0;
    const auto [next, error] = std::from_chars(at, end, id);
    if (error != std::errc{}) {
      ids.resize(before);
      return false;
    }
    ids.push_back(id);
    at = next;
  }
  return true;
}

}  // namespace hashgram
