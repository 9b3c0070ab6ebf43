#pragma once

#include <span>

namespace hashgram {

// Takes the log10 of numbers that are not negative. The error is below 1e-9 before rounding to
// float. Unlike the C library's log10, this vectorizes and gives the same bits on every system.
void log10_all(std::span<const double> values, float* out);

}  // namespace hashgram
