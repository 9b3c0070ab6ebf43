#pragma once

#include "query/batch.hpp"
#include "table/table.hpp"

namespace hashgram {

// Looks up each text as one n-gram in a table of counts. The result is 0 if a word is unknown, and
// -1 if the text has no words or too many.
Array<std::int64_t> look_up_counts(const Table& table, const WordMap& word_map, Texts texts);

}  // namespace hashgram
