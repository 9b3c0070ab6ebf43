#include <bit>
#include <cmath>
#include <random>

#include "platform/log10.hpp"
#include "platform/parse_float.hpp"
#include "support.hpp"

namespace hashgram {
namespace {

TEST(numbers_are_read_as_written) {
  for (const std::string_view text : {"-1.5", "-15e-1", "-1.5x", "-1.50 "}) {
    float value = 0;
    expect(parse_float(text, value).ptr - text.data() ==
           static_cast<std::ptrdiff_t>(text.find_last_not_of("x ") + 1));
    expect(value == -1.5F);
  }
}

TEST(short_numbers_are_read_as_by_the_general_parser) {
  std::mt19937 random(5);
  const auto agrees = [](std::string text) {
    const std::size_t size = text.size();
    text.append(16, '7');
    float quick = 0;
    const bool parsed = parse_short_negative({text.data(), size}, quick);
    float value = 0;
    const auto result = parse_float({text.data(), size}, value);
    expect(!parsed || (result.ptr == &text[size] &&
                       std::bit_cast<std::uint32_t>(quick) == std::bit_cast<std::uint32_t>(value)));
    return parsed;
  };
  for (int trial = 0; trial < 20000; ++trial) {
    std::string text = "-" + std::to_string(random() % 10) + ".";
    for (unsigned digits = 1 + random() % 14; digits > 0; --digits)
      text += static_cast<char>('0' + random() % 10);
    expect(agrees(text));
    text[random() % text.size()] = static_cast<char>(random());
    agrees(text);
  }
  // These lie on either side of the point halfway between two floats.
  expect(agrees("-1.00000005960465") && agrees("-1.00000005960464"));
  expect(agrees("-0.0") && !agrees("-1.5e-3") && !agrees("-99") && !agrees("-0.123456789012345"));
}

TEST(logarithms_are_those_of_the_c_library) {
  std::vector<double> values{0, 1};
  for (int step = 0; step < 2000; ++step) values.push_back(std::pow(0.71, step - 30));
  std::vector<float> logs(values.size());
  log10_all(values, logs.data());
  expect(std::isinf(logs[0]) && logs[1] == 0);
  for (std::size_t i = 2; i < values.size(); ++i)
    expect(std::abs(logs[i] - std::log10(values[i])) <= 6.1e-8 * std::abs(logs[i]));
}

}  // namespace
}  // namespace hashgram
