#include "subword/word_pattern.hpp"

#include <bit>

#include "text/utf8.hpp"

namespace hashgram {
namespace {

using enum PatternClass;

// The number of ASCII letters that start the eight bytes at `at`.
std::size_t leading_letters(const char* at) {
  constexpr std::uint64_t kEach = 0x0101010101010101, kTop = 0x80 * kEach;
  const auto bytes = load_unaligned<std::uint64_t>(at);
  const std::uint64_t lower = (bytes | 0x20 * kEach) & ~kTop;
  const std::uint64_t letters = (lower + (0x80 - 'a') * kEach) & ~(lower + (0x7F - 'z') * kEach);
  return std::countr_zero(~(letters & ~bytes) & kTop) / 8;
}

bool is_line_break(char byte) { return byte == '\n' || byte == '\r'; }

// Reads a text that zeros follow. Each step takes the start of a match, and returns its end.
class Matcher {
 public:
  Matcher(const WordPattern& pattern, std::size_t size, Chunks& chunks)
      : pattern_(&pattern),
        text_(chunks.text.data()),
        size_(size),
        edge_(chunks.edges.room_for(size + 2)) {}

  // Returns the end of the edges, or null at a doubtful character.
  template <bool IsGpt2>
  const std::uint32_t* cut() {
    *edge_++ = 0;
    for (std::size_t at = 0; at < size_; *edge_++ = static_cast<std::uint32_t>(at)) {
      // Most matches are some ASCII letters or one ASCII symbol, which a space may precede.
      const std::size_t start = at + (text_[at] == ' ' ? 1 : 0);
      const auto byte = static_cast<unsigned char>(text_[start]);
      if (static_cast<unsigned char>((byte | 0x20) - 'a') < 26) {
        at = letters(start);
        continue;
      }
      if (text_[start + 1] == ' ' && read(start).type == kSymbol && byte < 0x80) {
        at = start + 1;
        continue;
      }
      const Character first = read(at);
      if (first.type == kDoubtful) return nullptr;
      const std::size_t end = text_[at] == '\'' ? contraction(at, IsGpt2 ? 0 : 0x20) : at;
      at = end > at ? end : IsGpt2 ? gpt2_word(at, first) : gpt4_word(at, first);
    }
    return edge_;
  }

 private:
  struct Character {
    std::size_t bytes;
    PatternClass type;
  };

  [[nodiscard, gnu::always_inline]] Character read(std::size_t at) const {
    if (at >= size_) return {0, kEnd};
    const auto [bytes, code] = first_utf8_character({text_ + at, size_ - at});
    return {bytes, code < pattern_->classes.size() ? pattern_->classes[code] : kDoubtful};
  }

  // Takes the characters of one class.
  std::size_t run(std::size_t at, PatternClass type) {
    for (Character next = read(at); next.type == type; next = read(at += next.bytes)) {
      if (next.bytes == 1 || at == edge_[-1]) continue;
      const auto pair = load_unaligned<std::uint16_t>(text_ + at - 1);
      *edge_ = static_cast<std::uint32_t>(at);
      edge_ += pattern_->neighbours[pair] ? 0 : 1;
    }
    return at;
  }

  std::size_t letters(std::size_t at) {
    for (std::size_t count = 8; count == 8; at += count) count = leading_letters(text_ + at);
    return (text_[at] & 0x80) == 0 ? at : run(at, kLetter);
  }

  // 's|'t|'re|'ve|'m|'ll|'d, where `fold` is the bit that makes a letter lower-case, or 0.
  [[nodiscard]] std::size_t contraction(std::size_t at, int fold) const {
    const int a = text_[at + 1] | fold, b = text_[at + 2] | fold;
    if (a == 's' || a == 't' || a == 'm' || a == 'd') return at + 2;
    return ((a == 'r' || a == 'v') && b == 'e') || (a == 'l' && b == 'l') ? at + 3 : at;
  }

  // \s+(?!\S)|\s+, after \s*[\r\n]+ if `ends_at_break`.
  [[nodiscard]] std::size_t spaces(std::size_t start, bool ends_at_break) const {
    std::size_t last = start, at = start, after_break = 0;
    Character next = read(at);
    for (; next.type == kSpace; next = read(at += next.bytes)) {
      last = at;
      if (is_line_break(text_[at])) after_break = at + 1;
    }
    if (ends_at_break && after_break > 0) return after_break;
    const bool is_end = next.type == kEnd || (next.type == kNumber && isolates_digits());
    return is_end || last == start ? at : last;
  }

  [[nodiscard]] bool isolates_digits() const {
    return pattern_->expression == Expression::kGpt2AfterDigits;
  }

  //  ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+
  std::size_t gpt2_word(std::size_t at, Character first) {
    if (first.type == kNumber && isolates_digits()) return at + first.bytes;
    if (first.type != kSpace) return run(at, first.type);
    const PatternClass next = text_[at] == ' ' ? read(at + 1).type : kSpace;
    const bool takes =
        next == kLetter || next == kSymbol || (next == kNumber && !isolates_digits());
    return takes ? run(at + 1, next) : spaces(at, false);
  }

  // [^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*
  std::size_t gpt4_word(std::size_t at, Character first) {
    if (first.type == kLetter) return run(at, kLetter);
    if (first.type == kNumber) {
      for (int left = pattern_->expression == Expression::kQwen ? 1 : 3;
           left > 0 && first.type == kNumber; --left)
        first = read(at += first.bytes);
      return at;
    }
    const PatternClass next = read(at + first.bytes).type;
    if (next == kLetter && !is_line_break(text_[at])) return letters(at + first.bytes);
    if (first.type == kSpace && (text_[at] != ' ' || next != kSymbol)) return spaces(at, true);
    at = run(at + (first.type == kSpace ? 1 : 0), kSymbol);
    while (is_line_break(text_[at])) ++at;
    return at;
  }

  const WordPattern* pattern_;
  const char* text_;
  std::size_t size_;
  std::uint32_t* edge_;
};

}  // namespace

bool WordPattern::cut(std::size_t size, Chunks& chunks) const {
  std::memset(chunks.text.data() + size, 0, Chunks::kPadding);
  Matcher matcher(*this, size, chunks);
  const bool is_gpt2 =
      expression == Expression::kGpt2 || expression == Expression::kGpt2AfterDigits;
  const std::uint32_t* end = is_gpt2 ? matcher.cut<true>() : matcher.cut<false>();
  chunks.count = end == nullptr ? 0 : end - chunks.edges.data() - 1;
  return end != nullptr;
}

}  // namespace hashgram
