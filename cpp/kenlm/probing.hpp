// KenLM's probing layout. It holds only hashes of its n-grams, so it can be queried but not
// converted.
#pragma once

#include <memory>

#include "kenlm/header.hpp"
#include "model/scorer.hpp"
#include "table/table.hpp"

namespace hashgram::kenlm {

// `parts` must be positioned just after the header. The file's bytes must outlive the result.
std::unique_ptr<Scorer> open_probing(const Header& header, PartReader parts);

// Returns the bytes of a probing file. Throws std::invalid_argument if such a file could not score
// as `table` does.
Pages write_probing(const Table& table, unsigned threads);

}  // namespace hashgram::kenlm
