// Converts between a table and a compact trie.
#pragma once

#include "compact/trie.hpp"
#include "platform/allowance.hpp"

namespace hashgram::compact {

// The result does not depend on the allowance, or on how the table is sharded.
Pages compress(const Table& table, const Allowance& allowance);

// Makes a table that scores exactly as the trie does. Throws FormatError if the trie is damaged.
Pages expand(const Trie& trie, const Allowance& allowance);

}  // namespace hashgram::compact
