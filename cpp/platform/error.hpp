#pragma once

#include <stdexcept>

namespace hashgram {

// A file's content is not what its format requires.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace hashgram
