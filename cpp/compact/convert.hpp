// From a table to a compact image, and back.
#pragma once

#include "compact/trie.hpp"

namespace hashgram::compact {

// The bytes do not depend on the threads, nor on how the table is divided.
Pages compress(const Table& table, unsigned threads);

// A table that scores exactly as the trie does. Throws FormatError if the trie is damaged.
Pages expand(const Trie& trie, unsigned threads);

}  // namespace hashgram::compact
