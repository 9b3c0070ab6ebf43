// KenLM's trie layouts. They can be listed, so they are read into our own table.
#pragma once

#include <memory>

#include "formats/kenlm_header.hpp"
#include "query/scorer.hpp"

namespace hashgram::kenlm {

// `parts` stands just after the header. Without a word list, the table's words are placeholders.
Pages read_trie(const Header& header, PartReader parts, unsigned threads);

// For a file without a word list: that table, with words looked up by their hashes.
std::unique_ptr<Scorer> open_unspelled_trie(const Header& header, PartReader parts,
                                            unsigned threads);

}  // namespace hashgram::kenlm
