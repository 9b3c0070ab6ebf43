#pragma once

#include <charconv>
#include <string_view>

#if defined(_LIBCPP_VERSION) && !defined(__cpp_lib_to_chars)
#define HASHGRAM_LACKS_FROM_CHARS
#include <locale.h>
#include <stdlib.h>

#include <string>
#if __has_include(<xlocale.h>)
#include <xlocale.h>
#endif
#endif

namespace hashgram {

// Stands in for std::from_chars, which Apple's library has for floats only since macOS 26.
inline std::from_chars_result parse_float(std::string_view text, float& value) {
#ifdef HASHGRAM_LACKS_FROM_CHARS
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string ended(
      text.substr(0, text.find_first_of("xX\v\f")));  // refuses hexadecimal and blanks
  char* end = const_cast<char*>(ended.c_str());
  if (!text.starts_with('+')) value = strtof_l(ended.c_str(), &end, plain);
  return {text.data() + (end - ended.c_str()), {}};
#else
  return std::from_chars(text.data(), text.data() + text.size(), value);
#endif
}

}  // namespace hashgram
