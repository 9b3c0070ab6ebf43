#pragma once

#include <span>

namespace hashgram {

// log10 of each number that is not negative, with an error below 1e-9 before it is rounded to
// float. Unlike the C library's, it vectorizes, and gives the same bits on every system.
void log10_all(std::span<const double> values, float* out);

}  // namespace hashgram
