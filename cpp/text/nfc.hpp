#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace hashgram {

// Puts UTF-8 text into NFC. The host supplies it, so that the core needs no Unicode tables. An
// empty function means that bytes are taken as they are.
using Normalizer = std::function<std::string(std::string_view)>;

// Returns true if the text has only characters of common scripts that NFC never changes or
// combines. This check saves most unknown words a call to the Normalizer.
bool is_surely_nfc(std::string_view text);

}  // namespace hashgram
