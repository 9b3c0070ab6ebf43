// The contract between the backoff kernel and a layout, which is a way of storing n-grams.
#pragma once

#include <array>
#include <bit>
#include <concepts>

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

// The n-grams of one order that the kernel wants looked up. Each is an n-gram that was matched at
// the order below, with `word` put in front. `high` and `low` are the halves of a cursor, in which
// the layout keeps whatever it needs to find the extensions of that shorter n-gram.
struct alignas(kCacheLine) Candidates {
  Column<std::uint32_t> position;  // of the n-gram's last token in the window
  Column<WordId> word;
  Column<std::uint32_t> high;
  Column<std::uint32_t> low;
};

// The bits of each candidate's values.
struct alignas(kCacheLine) Found {
  // The log10 of an n-gram that the model lacks. As a float it would be a NaN.
  static constexpr std::uint32_t kNothing = ~std::uint32_t{0};

  Column<std::uint32_t> log10;
  Column<std::uint32_t> backoff;

  void set(std::size_t k, bool is_found, Values values) {
    log10[k] = std::bit_cast<std::uint32_t>(values.log10) | (static_cast<unsigned>(is_found) - 1);
    backoff[k] = std::bit_cast<std::uint32_t>(values.log10_backoff);
  }
};

// N-grams are found from their last word leftwards. `Search` is scratch space for one thread, and
// the template argument of the two extend calls is an instruction set from platform/.
template <class L>
concept Layout = requires(const L& layout, unsigned n, std::size_t count, WordId word,
                          Values values, Candidates& candidates, Found& found,
                          typename L::Search& search, typename L::Cursor& cursor) {
  { layout.order() } -> std::same_as<unsigned>;
  // Gives the values of `count` words.
  layout.unigrams(&word, count, &values);

  // Gives the high half of every unigram's cursor. The low half is its word id.
  { layout.root() } -> std::same_as<std::uint32_t>;
  // Looks up `count` candidates of order n, and sets their entries in `found`. It advances the
  // cursors of those that it finds, and may overwrite those of the others.
  layout.template extend<Portable>(n, count, candidates, found, search);

  // These do the same for a single n-gram, as a decoder's step needs.
  { layout.cursor(word) } -> std::same_as<typename L::Cursor>;
  { layout.template extend_once<Portable>(n, word, cursor, values) } -> std::same_as<bool>;
};

}  // namespace hashgram
