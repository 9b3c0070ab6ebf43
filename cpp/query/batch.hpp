// Scoring many sentences on many threads. Results do not depend on how they are divided.
#pragma once

#include <limits>
#include <variant>

#include "model/scorer.hpp"
#include "vocab/framing.hpp"

namespace hashgram {

using Texts = std::span<const std::string_view>;
using Sentences = std::variant<Texts, EncodedView>;

struct BatchOptions {
  Framing framing;
  unsigned threads = 1;
  // In a sentence's total, no unknown word counts for more than this log10 probability.
  float unknown_ceiling = std::numeric_limits<float>::infinity();
};

// One entry for each sentence.
struct SentenceScores {
  Array<double> log10;
  Array<std::int64_t> tokens;
  Array<std::int64_t> oovs;
};

// Sentence i has the tokens [offsets[i], offsets[i + 1]).
struct TokenScores {
  Array<float> log10;
  Array<std::uint8_t> ngram_length;
  Array<WordId> ids;
  Array<std::int64_t> offsets;
};

// These throw std::invalid_argument if an id or an offset is out of range.
SentenceScores score_sentences(const Scorer& scorer, const Sentences& sentences,
                               const BatchOptions& options);
TokenScores score_tokens(const Scorer& scorer, const Sentences& sentences,
                         const BatchOptions& options);

struct SentenceScore {
  double log10;
  std::size_t tokens;
};
SentenceScore score_sentence(const Scorer& scorer, std::string_view sentence,
                             const Framing& framing);

// The same token by token. The first token only opens the sentence.
void visit_sentence(const Scorer& scorer, std::string_view sentence, const Framing& framing,
                    const std::function<void(std::span<const Token>, const Matches&)>& visit);

// The last word's score in each run of `length` ids, which are taken literally.
Array<float> score_ngrams(const Scorer& scorer, std::span<const WordId> ngrams, std::size_t length);

// The tokens that a model would predict, and for each sentence whether <s> stands before them.
struct Framed {
  Encoded predicted;
  Array<std::uint8_t> opened;
};
Framed frame_sentences(const WordMap& word_map, Texts sentences, const BatchOptions& options);

// The words of each sentence, without its boundaries.
Encoded encode_sentences(const WordMap& word_map, Texts sentences, const BatchOptions& options);

}  // namespace hashgram
