// Adds up the scores of tokens for the words of the text that they came from.
//
// A tokenizer may rewrite its text, and not every library says where a token came from. So each
// distinct word is also split in a short trial. Its *letters* are its tokens joined, without the
// signs for whitespace, and a sentence's letters are its words' letters in turn, however they are
// cut.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "query/batch.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

// The words of some sentences, as the user wrote them.
struct WrittenWords {
  struct Word {
    std::string_view text;    // with the whitespace before it, unless it starts its sentence
    std::int64_t start, end;  // in characters, or in the items of a list
    WordId id;                // in `distinct`
  };

  // With `by_line`, each non-blank line of a text is a sentence. With `joins_lines`, only a space
  // separates words, since the normalizer deletes all other whitespace.
  void add_text(std::string_view text, bool by_line, bool joins_lines);
  // Adds a sentence that came as a list. Its items are words, unless they `are_tokens`.
  void add_list(std::string_view sentence, bool are_tokens);
  // Gives the words their ids. Call it after the last sentence.
  void number();
  // Passes visit() the short texts that show how each distinct word is split beside other words.
  void trials(const std::function<void(std::string_view)>& visit) const;

  GrowingVocabulary distinct;
  Array<Word> words;
  Array<std::size_t> offsets{0};  // sentence i has words[offsets[i], offsets[i + 1])
  Array<bool> came_as_tokens;
};

// How a tokenizer splits words. If `trials` is empty, each word is one token.
struct WordSplits {
  Texts trials;                     // the tokens of each text of WrittenWords::trials()
  std::vector<std::string> blanks;  // how tokens spell whitespace
};

// The scores of split sentences, each with its end if the model `closes` sentences.
struct ScoredTokens {
  Texts sentences;
  std::span<const double> log10;
  std::span<const WordId> ids;
  std::span<const std::int64_t> offsets;
  bool closes;
};

struct SurprisalRows {
  Array<std::int64_t> sentence;
  Array<WordId> word;  // in WrittenWords::distinct
  Array<std::int64_t> start, end;
  Array<double> bits;
  Array<bool> oov;
};

// Gives a row for each word, and with `eos` one for each sentence's end. Whitespace tokens count
// for the word or end after them, unless the tokenizer marks the ends of words. Words that share a
// token share a row, whose text joins `distinct`.
SurprisalRows surprisal_rows(WrittenWords& written, const WordSplits& splits,
                             const ScoredTokens& scored, bool eos);

}  // namespace hashgram
