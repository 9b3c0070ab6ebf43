#include "query/score_text.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include "query/explain.hpp"
#include "text/decimal.hpp"
#include "text/lines.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kLongest = 64;  // a sum of floats has fewer than 50 digits

char* write_score(double value, char* out) {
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

Array<char> extend_json_objects(std::span<const std::string_view> objects,
                                std::span<const JsonMember> members) {
  std::size_t bytes = 0;
  for (const std::string_view object : objects) bytes += object.size() + 1;
  for (const JsonMember& member : members) {
    if (member.values.size() != objects.size())
      throw std::invalid_argument("a value is needed for each object");
    bytes += objects.size() * (member.name.size() + kDecimalBytes + 4);
  }
  Array<char> text(bytes);
  char* out = text.data();
  const auto put = [&](std::string_view part) { out = std::ranges::copy(part, out).out; };
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const std::string_view object = trim(objects[i]);
    if (!object.ends_with('}')) throw std::invalid_argument("not a JSON object");
    put(object.substr(0, object.size() - 1));
    for (const auto& [name, values, integral] : members) {
      put(", ");
      put(name);
      put(": ");
      if (!std::isfinite(values[i])) {
        put("null");
      } else if (integral) {
        out = std::to_chars(out, out + kDecimalBytes, static_cast<std::int64_t>(values[i])).ptr;
      } else {
        const char* start = out;
        out = write_decimal(values[i], out);
        // The ".0" makes readers that infer a column's type see a float.
        if (std::string_view(start, out).find_first_of(".e") == std::string_view::npos) put(".0");
      }
    }
    put("}\n");
  }
  text.resize(out - text.data());
  return text;
}

}  // namespace hashgram
