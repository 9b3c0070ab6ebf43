#pragma once

#include "text/decimal.hpp"

namespace hashgram {

// Writes what write_decimal() writes, several times as fast for the sizes that a model's values
// have.
char* write_log10(float value, char* out);

}  // namespace hashgram
