#pragma once

#include <cstdint>
#include <string_view>

namespace hashgram {

using WordId = std::uint32_t;

inline constexpr WordId kUnknown = 0;
inline constexpr WordId kNoWord = ~WordId{0};
inline constexpr WordId kMaxWords = WordId{1}
                                    << 26;  // so that a word id leaves six of 32 bits free
inline constexpr unsigned kMaxOrder = 32;

inline constexpr std::string_view kUnknownText = "<unk>";
inline constexpr std::string_view kStartText = "<s>";
inline constexpr std::string_view kEndText = "</s>";

// A token is a word in a stream of sentences. Each sentence starts with a token that has kOpens set
// and is never predicted. That token is `<s> | kOpens`, or kNoWord if the first word has no
// context.
using Token = std::uint32_t;
inline constexpr Token kOpens = Token{1} << 31;

constexpr bool opens_sentence(Token token) { return (token & kOpens) != 0; }
constexpr WordId word_of(Token token) { return token & ~kOpens; }

// Tells whether an n-gram that starts at the token `oldest` can be extended by the token before it.
constexpr bool extends(Token oldest, Token before) {
  return static_cast<int>(!opens_sentence(oldest)) & static_cast<int>(before != kNoWord);
}

}  // namespace hashgram
