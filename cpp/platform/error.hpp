#pragma once

#include <stdexcept>

namespace hashgram {

// A file's content is not what its format requires.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Checks something that is true of the n-grams in every undamaged model file.
inline void require_sound(bool condition) {
  if (!condition) throw FormatError("the n-gram table is damaged");
}

}  // namespace hashgram
