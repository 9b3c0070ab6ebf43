// The contract between the backoff kernel and a layout, which is a way of storing n-grams.
#pragma once

#include <array>
#include <concepts>
#include <numeric>

#include "model/values.hpp"
#include "platform/memory.hpp"
#include "platform/simd_portable.hpp"
#include "vocab/ids.hpp"

namespace hashgram {

// The number of tokens that the kernel matches together.
inline constexpr std::size_t kWindow = 4096;

// A column has one entry for each token of a window. The padding lets vector instructions run past
// the end, and it keeps neighbouring columns in different cache sets.
template <class T>
using Column = std::array<T, kWindow + 48>;

inline constexpr auto kIndices = [] {
  Column<std::uint32_t> indices{};
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}();

// The n-grams of one order that the kernel wants looked up. Each is an n-gram that was matched at
// the order below, with `word` put in front. `high` and `low` are the halves of a cursor, in which
// the layout keeps whatever it needs to find the extensions of that shorter n-gram.
struct alignas(kCacheLine) Candidates {
  Column<std::uint32_t> position;  // of the n-gram's last token in the window
  Column<WordId> word;
  Column<std::uint32_t> high;
  Column<std::uint32_t> low;
  Column<std::uint32_t> found;
};

// For each position in the window, the length and the values of the longest match so far.
struct alignas(kCacheLine) Matched {
  Column<std::uint32_t> length;
  Column<float> log10;
  Column<float> backoff;

  void set_values(std::size_t position, Values values) {
    log10[position] = values.log10;
    backoff[position] = values.log10_backoff;
  }
};

// N-grams are found from their last word leftwards. `Search` is scratch space for one thread, and
// the template argument of the two extend calls is an instruction set from platform/.
template <class L>
concept Layout = requires(const L& layout, unsigned n, std::size_t count, WordId word,
                          Values values, Candidates& candidates, Matched& matched,
                          typename L::Search& search, typename L::Cursor& cursor) {
  { layout.order() } -> std::same_as<unsigned>;
  // Gives the values of `count` words.
  layout.unigrams(&word, count, &values);

  // Gives the high half of every unigram's cursor. The low half is its word id.
  { layout.root() } -> std::same_as<std::uint32_t>;
  // Looks up `count` candidates of order n, and sets `found` to 0 or 1 for each. For those that it
  // finds, it advances the cursor, adds 1 to the matched length and sets the matched values. It may
  // overwrite the cursor and the values of the others.
  layout.template extend<Portable>(n, count, candidates, matched, search);

  // These do the same for a single n-gram, as a decoder's step needs.
  { layout.cursor(word) } -> std::same_as<typename L::Cursor>;
  { layout.template extend_once<Portable>(n, word, cursor, values) } -> std::same_as<bool>;
};

}  // namespace hashgram
