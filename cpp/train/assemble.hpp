// A piece's n-grams and values to its segments of the table. Parents go before their children.
#pragma once

#include "table/writer.hpp"
#include "platform/sink.hpp"

namespace hashgram {

// `smoothing` is null unless the product is a model.
void assemble_piece(const Job& job, const Blueprint& blueprint, const Smoothing* smoothing,
                    std::uint32_t index, Sink& sink);

// Once all pieces are written: the header, the segments, the unigrams and the vocabulary.
void assemble_front(const Job& job, const Blueprint& blueprint, const WordList& spellings,
                    Sink& sink);

}  // namespace hashgram
