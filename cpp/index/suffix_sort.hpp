// Sorts the suffixes of a text, in time that is linear in its length however it repeats.
#pragma once

#include <cstdint>
#include <span>

#include "platform/memory.hpp"

namespace hashgram::index {

inline constexpr std::size_t kMostSuffixes = (std::size_t{1} << 31) - 1;
// The most memory that sorting takes for each symbol, with its result. Most texts need half of it.
inline constexpr std::size_t kSortingBytes = 9;

// Returns the start of each suffix, in order. Every symbol must be below `alphabet`.
template <class Symbol>
PagedArray<std::uint32_t> sort_suffixes(std::span<const Symbol> text, std::uint32_t alphabet,
                                        unsigned threads);

}  // namespace hashgram::index
