#include "query/explain.hpp"

#include "platform/parallel.hpp"

namespace hashgram {
namespace {

constexpr std::ptrdiff_t kRun = 256;  // sentences

// A model that does not back off scores a token by its whole n-gram, even if that is not stored.
void use_whole_contexts(const Scorer& scorer, Texts sentences, const BatchOptions& options,
                        TokenScores& scores) {
  const Framed framed = frame_sentences(scorer.word_map(), sentences, options);
  for (std::size_t i = 0; i < sentences.size(); ++i) {
    unsigned length = framed.opened[i];
    for (auto at = scores.offsets[i]; at < scores.offsets[i + 1]; ++at)
      scores.ngram_length[at] = length = std::min(length + 1, scorer.order());
  }
}

}  // namespace

void explain(const Scorer& scorer, Texts sentences, const BatchOptions& options,
             const std::function<void(std::span<const Explanation>)>& visit) {
  Array<Token> ngrams;  // each token's longest match, as a sentence of its own
  Matches stored;
  WordSplitter splitter;
  std::vector<Explanation> steps;
  while (!sentences.empty()) {
    const Texts run = sentences.first(std::min(kRun, std::ssize(sentences)));
    sentences = sentences.subspan(run.size());
    TokenScores scores = score_tokens(scorer, run, options);
    if (scorer.rule().kind == Rule::Kind::kNoBackoff)
      use_whole_contexts(scorer, run, options, scores);
    ngrams.clear();
    for (std::size_t i = 0; i < run.size(); ++i) {
      for (auto at = scores.offsets[i]; at < scores.offsets[i + 1]; ++at) {
        ngrams.push_back(kNoWord);
        for (auto word = at + 1 - scores.ngram_length[at]; word <= at; ++word)
          ngrams.push_back(word < scores.offsets[i] ? scorer.word_map().boundaries().start
                                                    : scores.ids[word]);
      }
    }
    scorer.score(ngrams, stored);

    for (std::size_t i = 0, end = 0; i < run.size(); ++i) {
      splitter.clear();
      splitter.append(run[i]);
      const Words typed = splitter.split();
      std::size_t word = typed.count > 0 && typed[0] == kStartText ? 1 : 0;
      steps.clear();
      for (auto at = scores.offsets[i]; at < scores.offsets[i + 1]; ++at, ++word) {
        const std::size_t length = scores.ngram_length[at];
        end += 1 + length;
        const double log10 = scores.log10[at];
        const double own = stored.log10[end - 1];
        steps.push_back({word < typed.count ? typed[word] : kEndText,
                         {&ngrams[end - length], length},
                         log10,
                         log10 == own ? 0 : log10 - own});
      }
      visit(steps);
    }
    poll_interrupt();
  }
}

}  // namespace hashgram
