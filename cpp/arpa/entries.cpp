#include "arpa/entries.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "platform/parallel.hpp"
#include "platform/parse_float.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kWindowBytes = 16 << 10;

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
  return parse_short_negative(field, value) ? value : parse_any_number(field, line, role);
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
  std::uint64_t line = 0;
  while (!text.empty()) {
    const std::string_view window =
        text.substr(0, std::min(text.find('\n', kWindowBytes), text.size() - 1) + 1);
    text.remove_prefix(window.size());
    splitter.clear();
    splitter.append(window);
    const Words fields = splitter.split();
    std::uint32_t* word_edges = edges.room_for(2 * fields.count);
    entries.values.clear();
    entries.lines.clear();

    for (std::size_t at = 0, first = 0; at < window.size(); ++line) {
      at = std::min(window.find('\n', at), window.size()) + 1;
      const std::size_t count = splitter.words_before(at) - first;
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
      for (std::size_t i = first + 1; i <= first + order; ++i, word_edges += 2)
        std::memcpy(word_edges, &fields.edges[2 * i], 2 * sizeof *word_edges);
      entries.values.push_back(values);
      entries.lines.push_back(line);
      first += count;
    }
    entries.words = {fields.text, edges.data(), entries.values.size() * order};
    use(entries);
    poll_interrupt();
  }
  return line;
}

}  // namespace hashgram
