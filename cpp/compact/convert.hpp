// Converts between a table and a compact trie.
#pragma once

#include "compact/trie.hpp"

namespace hashgram::compact {

// The result does not depend on the number of threads, or on how the table is sharded.
Pages compress(const Table& table, unsigned threads);

// Makes a table that scores exactly as the trie does. Throws FormatError if the trie is damaged.
Pages expand(const Trie& trie, unsigned threads);

}  // namespace hashgram::compact
