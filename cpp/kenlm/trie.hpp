// KenLM's trie layouts, scored in place.
#pragma once

#include <memory>

#include "kenlm/header.hpp"
#include "model/scorer.hpp"

namespace hashgram::kenlm {

// `parts` must be positioned just after the header. The file must outlive the scorer.
std::unique_ptr<Scorer> open_trie(const Header& header, PartReader parts);

}  // namespace hashgram::kenlm
