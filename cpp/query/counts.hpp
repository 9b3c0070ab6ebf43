#pragma once

#include "query/batch.hpp"
#include "table/table.hpp"

namespace hashgram {

// From a table of counts, that of each text as one n-gram: 0 if a word is unknown, and -1 if it has
// no words or too many.
Array<std::int64_t> look_up_counts(const Table& table, const WordMap& word_map, Texts texts);

}  // namespace hashgram
