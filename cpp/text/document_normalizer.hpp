// Applies CCNet's or datatrove's normalizer. The host says what becomes of each character, and the
// core does the little that depends on neighbours: it strips the ends, and joins numbers.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "platform/array.hpp"
#include "text/nfc.hpp"

namespace hashgram {

class DocumentNormalizer {
 public:
  // For a character, `describe` gives one of the roles below and then its replacement. It is called
  // as Rewritten calls a function. A new normalizer knows only ASCII.
  explicit DocumentNormalizer(const Normalizer& describe);
  // Asks about the characters of `texts` that are new.
  void learn(std::span<const std::string_view> texts, const Normalizer& describe);

  // Appends one of those texts, normalized. Returns false if only the host can do that.
  bool append(std::string_view text, std::string& out) const;

 private:
  enum class Role : char {
    kPlain = 'a',
    kStripped = ' ',  // at either end of a text
    kDigit = '0',     // a run of digits is replaced once, even with one separator inside
    kSeparator = '.',
    kNeedsHost = '?',
  };
  struct Character {
    Role role = Role::kPlain;
    std::string replacement;
  };

  [[nodiscard]] const Character& character(char32_t code) const {
    static const Character kNotUtf8{Role::kNeedsHost, {}};
    return code < places_.size() && places_[code] < known_.size() ? known_[places_[code]]
                                                                  : kNotUtf8;
  }
  [[nodiscard]] std::size_t end_of_digits(std::string_view text, std::size_t at) const;

  Array<std::uint32_t> places_;  // in `known_`, by code point
  std::vector<Character> known_;
  std::array<char, 256> simple_{};  // for ASCII, a replacement of one byte that needs no care; or 0
};

}  // namespace hashgram
