#include "index/key_sort.hpp"

#include <array>
#include <bit>
#include <numeric>

#include "platform/cpu.hpp"
#include "platform/parallel.hpp"

namespace hashgram::index {
namespace {

constexpr std::size_t kMostRanked = 96;
constexpr std::size_t kMostInScratch = 1 << 20;

// Each item goes to the place that the number of smaller items gives. That takes quadratic time,
// but has no branch to mispredict.
void sort_by_ranks(std::span<std::uint64_t> items) {
  constexpr std::size_t kTogether = 8;
  std::array<std::int64_t, kMostRanked + kTogether> copy;
  std::ranges::copy(items, copy.begin());
  std::fill_n(copy.begin() + items.size(), kTogether, 0);
  dispatch([&](auto) {
    for (std::size_t first = 0; first < items.size(); first += kTogether) {
      std::array<std::int64_t, kTogether> ranks{};
      for (std::size_t other = 0; other < items.size(); ++other) {
        HASHGRAM_VECTOR
        for (std::size_t k = 0; k < kTogether; ++k) ranks[k] += copy[other] < copy[first + k];
      }
      for (std::size_t k = 0; k < std::min(kTogether, items.size() - first); ++k)
        items[ranks[k]] = copy[first + k];
    }
  });
}

}  // namespace

void KeySorter::sort_many(std::span<std::uint64_t> items) {
  if (items.size() <= kMostRanked) return sort_by_ranks(items);
  if (items.size() <= kMostInScratch) return sort_by_digits(items);
  sort_by_halves(items);
}

// A radix sort, from the lowest digit up.
void KeySorter::sort_by_digits(std::span<std::uint64_t> items) {
  const unsigned widest = items.size() < 1024 ? 8 : 11;
  const unsigned digits = (key_bits_ + widest - 1) / widest;
  const unsigned width = (key_bits_ + digits - 1) / digits;
  const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
  std::span from = items;
  std::span to(scratch_.room_for(items.size()), items.size());
  for (unsigned shift = shift_; shift < shift_ + key_bits_; shift += width) {
    places_.assign(mask + 1, 0);
    std::uint32_t* const places = places_.data();
    for (const std::uint64_t item : from) ++places[item >> shift & mask];
    if (places[from[0] >> shift & mask] == items.size()) continue;
    std::exclusive_scan(places_.begin(), places_.end(), places, 0U);
    for (const std::uint64_t item : from) to[places[item >> shift & mask]++] = item;
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::ranges::copy(from, items.begin());
}

// Divides the items in place, by the highest bit in which their keys differ.
void KeySorter::sort_by_halves(std::span<std::uint64_t> items) {
  poll_interrupt();
  std::uint64_t differing = 0;
  for (const std::uint64_t item : items) differing |= item ^ items[0];
  if (differing >> shift_ == 0) return;
  const std::uint64_t bit = std::bit_floor(differing);
  std::size_t low = 0;
  for (std::uint64_t& item : items) {
    std::swap(item, items[low]);
    low += (items[low] & bit) == 0 ? 1 : 0;
  }
  sort(items.first(low));
  sort(items.subspan(low));
}

}  // namespace hashgram::index
