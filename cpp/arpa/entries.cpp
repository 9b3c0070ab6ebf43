#include "arpa/entries.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "platform/cpu.hpp"
#include "platform/parallel.hpp"
#include "platform/parse_float.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kWindowBytes = 16 << 10;
constexpr std::size_t kCopiedWords = 6;

float parse_any_number(std::string_view field, std::uint64_t line, const char* role) {
  std::string_view digits = field;
  if (digits.size() > 1 && digits[0] == '+' && digits[1] != '-') digits.remove_prefix(1);
  float value = 0;
  const auto [end, status] = parse_float(digits, value);
  if (end != digits.data() + digits.size() || std::isnan(value)) {
    throw LineFault{line, std::string("the ") + role + " " + quoted(field) + " is not a number"};
  }
  if (status == std::errc::result_out_of_range) {
    const std::size_t exponent = digits.find_first_of("eE");
    const bool tiny = exponent == std::string_view::npos
                          ? digits.find_first_of("123456789") > digits.find('.')
                          : digits[exponent + 1] == '-';
    value = std::copysign(tiny ? 0 : std::numeric_limits<float>::infinity(),
                          digits[0] == '-' ? -1.0F : 1.0F);
  }
  return value;
}

// The field must be one of a list of Words, so that padding follows it.
float parse_number(std::string_view field, std::uint64_t line, const char* role) {
  float value = 0;
  return parse_short_negative(field, value) || field == "0" ? value
                                                            : parse_any_number(field, line, role);
}

// Gives the number of fields before the end of each line, if every line is an entry that ends
// just after its last field. That can be told without searching each line for its end.
bool find_tidy_lines(std::string_view window, const Words& fields, unsigned order,
                     Array<std::uint32_t>& ends) {
  const auto ends_line = [&](std::size_t field) {
    const char* after = fields.text + fields.edges[2 * field + 1];
    return after[after[0] == '\r' ? 1 : 0] == '\n';
  };
  std::uint32_t* end = ends.room_for(fields.count + 1);
  std::size_t field = 0;
  while (field + order < fields.count) {
    field += order;
    if (!ends_line(field)) ++field;  // the backoff
    if (field == fields.count || !ends_line(field)) return false;
    *end++ = ++field;
  }
  ends.resize(end - ends.data());
  std::uint32_t line_feeds = 0;
  dispatch([&](auto) {
    // Counting in bytes lets a vector hold four times as many counts.
    constexpr std::size_t kStep = 224;
    std::uint32_t total = 0;
    for (std::size_t at = 0; at < window.size(); at += kStep) {
      std::uint8_t count = 0;
      for (const char byte : window.substr(at, kStep)) count += byte == '\n' ? 1 : 0;
      total += count;
    }
    line_feeds = total;
  });
  return field == fields.count && line_feeds == ends.size() && window.ends_with('\n');
}

// Does the same for any lines.
void find_lines(std::string_view window, const WordSplitter& splitter, Array<std::uint32_t>& ends) {
  ends.clear();
  for (std::size_t at = 0; at < window.size();) {
    at = std::min(window.find('\n', at), window.size()) + 1;
    ends.push_back(splitter.words_before(at));
  }
}

}  // namespace

std::string quoted(std::string_view text) {
  constexpr std::size_t kShown = 60;
  std::string shown(text.substr(0, kShown));
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' '; }, '?');
  return std::string("'").append(shown).append(text.size() > kShown ? "...'" : "'");
}

std::uint64_t parse_arpa_entries(std::string_view text, unsigned order,
                                 const std::function<void(const ArpaEntries&)>& use) {
  WordSplitter splitter(Separators::kWithoutFormFeeds);
  ArpaEntries entries;
  Array<std::uint32_t> edges;
  Array<std::uint32_t> line_ends;
  std::uint64_t line = 0;
  while (!text.empty()) {
    const std::string_view window =
        text.substr(0, std::min(text.find('\n', kWindowBytes), text.size() - 1) + 1);
    text.remove_prefix(window.size());
    splitter.clear();
    splitter.append(window);
    const Words fields = splitter.split();
    std::uint32_t* word_edges = edges.room_for(2 * fields.count);
    if (!find_tidy_lines(window, fields, order, line_ends)) find_lines(window, splitter, line_ends);
    entries.values.resize(line_ends.size());
    entries.lines.resize(line_ends.size());
    std::size_t size = 0;

    for (std::size_t at = 0, first = 0; at < line_ends.size(); ++at, ++line) {
      const std::size_t count = line_ends[at] - first;
      if (count == 0) continue;
      if (count != order + 1 && count != order + 2) {
        throw LineFault{line, "expected a probability, " + std::to_string(order) +
                                  (order == 1 ? " word" : " words") +
                                  " and perhaps a backoff, but the line has " +
                                  std::to_string(count) + " fields"};
      }
      Values values{parse_number(fields[first], line, "probability"), 0};
      if (count == order + 2)
        values.log10_backoff = parse_number(fields[first + order + 1], line, "backoff");
      const std::uint32_t* given = &fields.edges[2 * (first + 1)];
      if (order <= kCopiedWords && first + kCopiedWords < fields.count) {
        std::memcpy(word_edges, given, 2 * kCopiedWords * sizeof *given);  // a fixed size is faster
      } else {
        std::copy_n(given, 2 * order, word_edges);
      }
      word_edges += 2 * std::size_t{order};
      entries.values[size] = values;
      entries.lines[size++] = line;
      first += count;
    }
    entries.values.resize(size);
    entries.words = {fields.text, edges.data(), size * order};
    use(entries);
    poll_interrupt();
  }
  return line;
}

}  // namespace hashgram
