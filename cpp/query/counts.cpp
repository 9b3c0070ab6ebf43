#include "query/counts.hpp"

namespace hashgram {
namespace {

std::size_t count_word(std::string_view sentence, std::string_view word) {
  if (sentence.find(word) == std::string_view::npos) return 0;
  WordSplitter splitter;
  splitter.append(sentence);
  const Words words = splitter.split();
  std::size_t count = 0;
  for (std::size_t i = 0; i < words.count; ++i) count += words[i] == word ? 1 : 0;
  return count;
}

}  // namespace

Array<std::int64_t> look_up_counts(const Table& table, const WordMap& word_map, Texts texts) {
  Array<std::int64_t> counts(texts.size(), -1);
  const Boundaries boundaries = table.vocabulary().boundaries();
  Encoder encoder;
  const EncodedView encoded = encoder.encode(texts, word_map);
  for (unsigned length = 1; length <= table.order(); ++length) {
    Array<WordId> ngrams;
    Array<std::size_t> rows;
    for (std::size_t row = 0; row < counts.size(); ++row) {
      const auto ngram = encoded.ids.subspan(encoded.offsets[row],
                                             encoded.offsets[row + 1] - encoded.offsets[row]);
      if (ngram.size() != length) continue;
      counts[row] = 0;
      // An unknown word has the count 0. Only a literal "<unk>" gets the count of <unk>.
      const auto unknown = static_cast<std::size_t>(std::ranges::count(ngram, kUnknown));
      if (std::ranges::max(ngram) >= table.spec().words ||
          (unknown > 0 && unknown > count_word(texts[row], kUnknownText)))
        continue;
      ngrams.append(ngram.begin(), ngram.end());
      rows.push_back(row);
      // <s> is never predicted and so never counted, but it occurs as often as </s>.
      if (length == 1 && ngram[0] == boundaries.start) ngrams[ngrams.size() - 1] = boundaries.end;
    }
    const auto found = table.find_all(ngrams, length);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (const auto& values = found[i])
        counts[rows[i]] = static_cast<std::int64_t>(as_count(*values));
    }
  }
  return counts;
}

}  // namespace hashgram
