// Scores many sentences on many threads. The results do not depend on how the work is divided.
#pragma once

#include <limits>
#include <variant>

#include "model/scorer.hpp"
#include "vocab/framing.hpp"
#include "vocab/indexed_text.hpp"

namespace hashgram {

using Texts = std::span<const std::string_view>;
using Sentences = std::variant<Texts, EncodedView, IndexedView>;

struct BatchOptions {
  Framing framing;
  unsigned threads = 1;
  // In a sentence's total, the log10 probability of an unknown word is capped at this value.
  float unknown_ceiling = std::numeric_limits<float>::infinity();
};

// Each array has one entry for each sentence.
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
void check_offsets(const EncodedView& encoded);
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

// Scores one sentence and passes its tokens and their matches to visit(). The first token only
// opens the sentence.
void visit_sentence(const Scorer& scorer, std::string_view sentence, const Framing& framing,
                    const std::function<void(std::span<const Token>, const Matches&)>& visit);

// The tokens that a model would predict, and whether each sentence starts with <s>.
struct Framed {
  Encoded predicted;
  Array<std::uint8_t> opened;
};
Framed frame_sentences(const WordMap& word_map, const Sentences& sentences,
                       const BatchOptions& options);

// Returns the word ids of each sentence, without its boundaries.
Encoded encode_sentences(const WordMap& word_map, const Sentences& sentences,
                         const BatchOptions& options);

}  // namespace hashgram
