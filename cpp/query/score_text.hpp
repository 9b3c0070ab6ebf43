// Scores as text. Formatting numbers in Python would take longer than computing them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "query/batch.hpp"

namespace hashgram {

// One number a line, with six decimals.
Array<char> format_lines(std::span<const double> values);

// A line for each token, with its log10, its backoff and its n-gram; then the sentence's total.
std::string format_explanations(const Scorer& scorer, Texts sentences);

// Each JSON object again, on a line, with members added at its end. A name is given as JSON text,
// and a value that JSON cannot hold becomes null.
struct JsonMember {
  std::string_view name;
  std::span<const double> values;
  bool integral;
};
Array<char> extend_json_objects(std::span<const std::string_view> objects,
                                std::span<const JsonMember> members);

}  // namespace hashgram
