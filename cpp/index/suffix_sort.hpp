// Sorts the suffixes of a text, in time that is linear in its length however it repeats.
#pragma once

#include <cstdint>
#include <span>

namespace hashgram::index {

// Writes the start of each suffix to `order`, which must be as long as the text and start on a
// multiple of 8 bytes. Every symbol must be below `alphabet`, and there must be fewer than 2^31.
// Besides `order`, it takes up to 5 bytes for each symbol, but under 1 unless the text repeats.
template <class Symbol>
void sort_suffixes(std::span<const Symbol> text, std::uint32_t alphabet, std::uint32_t* order,
                   unsigned threads);

}  // namespace hashgram::index
