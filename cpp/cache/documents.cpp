#include "cache/documents.hpp"

#include <algorithm>

namespace hashgram {
namespace {

constexpr std::size_t kDocumentTaskBytes = 48 << 10;

}  // namespace

SentenceScores score_cached_sentences(const Scorer& scorer, const CacheWeights& weights,
                                      Texts sentences, std::span<const std::int64_t> offsets,
                                      const BatchOptions& options) {
  check_documents(weights, offsets, sentences.size(), scorer.word_map().size() - 1);
  SentenceScores totals{Array<double>(sentences.size()), Array<std::int64_t>(sentences.size()),
                        Array<std::int64_t>(sentences.size())};
  const auto size_of = [&](std::size_t document) {
    std::size_t bytes = 0;
    for (auto i = offsets[document]; i < offsets[document + 1]; ++i)
      bytes += sentences[i].size() + 8;
    return bytes;
  };
  const auto score = [&](std::size_t first, std::size_t end, CacheState& state) {
    const auto start = static_cast<std::size_t>(offsets[first]);
    const Texts part = sentences.subspan(start, offsets[end] - start);
    const TokenScores scores = score_tokens(scorer, part, {});
    Array<double> log10;
    log10.append(scores.log10.begin(), scores.log10.end());
    const ScoredText text{log10, scores.ngram_length, scores.ids};
    for (std::size_t i = first; i < end; ++i) {
      const auto token = scores.offsets[offsets[i] - start];
      state.clear();
      state.read(text.part(token, scores.offsets[offsets[i + 1] - start]), log10.data() + token);
    }
    for (std::size_t i = 0; i < part.size(); ++i) {
      double sum = 0;
      std::int64_t oovs = 0;
      for (auto token = scores.offsets[i]; token < scores.offsets[i + 1]; ++token) {
        const bool unknown = scores.ids[token] == kUnknown;
        const std::array<double, 2> ceilings{log10[token], options.unknown_ceiling};
        sum += std::min(log10[token], ceilings[unknown ? 1 : 0]);
        oovs += unknown ? 1 : 0;
      }
      totals.log10[start + i] = sum;
      totals.tokens[start + i] = scores.offsets[i + 1] - scores.offsets[i];
      totals.oovs[start + i] = oovs;
    }
  };
  share_documents(weights, offsets.size() - 1, size_of, kDocumentTaskBytes, options.threads, score);
  return totals;
}

}  // namespace hashgram
