#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace hashgram {

inline constexpr std::size_t kSearches = 64;

// Runs up to kSearches binary searches together. Each has a `first` and a `size`. It ends with
// `first` at the last place where reached(search, place) holds, or unchanged if there is none.
//
// The searches take one step each in turn and never branch on an outcome, so their cache misses
// overlap. expect(place) is told where a search will look next, so that it can prefetch.
template <class Search, class Reached, class Expect>
void bisect_all(std::span<Search> searches, const Reached& reached, const Expect& expect) {
  std::array<Search*, kSearches> open;
  std::size_t count = 0;
  for (Search& search : searches) {
    expect(search.first + search.size / 2);
    open[count] = &search;
    count += static_cast<std::size_t>(search.size > 1);
  }
  while (count > 0) {
    for (Search* search : std::span(open.data(), std::exchange(count, 0))) {
      const std::uint32_t half = search->size / 2;
      const std::uint32_t size = search->size - half;
      const auto first = search->first + (half & (0U - reached(*search, search->first + half)));
      search->first = first;
      search->size = size;
      expect(first + size / 2);
      open[count] = search;
      count += static_cast<std::size_t>(size > 1);
    }
  }
}

}  // namespace hashgram
