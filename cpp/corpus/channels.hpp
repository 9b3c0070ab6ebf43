// What reading and numbering a corpus leave in the store.
#pragma once

#include "shuffle/store.hpp"
#include "vocab/framing.hpp"

namespace hashgram::channels {

// Partition 0 has one chunk for each block of text. Its tag is the id of the reader, whose own word
// ids the tokens use.
inline constexpr Channel<Token> kTokens{1};

// These have one partition for each reader, and list its words in the order of their ids.
inline constexpr Channel<char> kWords{2};       // with their counts; see word_records.hpp
inline constexpr Channel<WordId> kFinalIds{6};  // each word's id in the model
// This has the same records as kWords, in one partition for each part that the sieve makes.
inline constexpr Channel<char> kSiftedWords{3};

}  // namespace hashgram::channels
