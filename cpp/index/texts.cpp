#include "index/texts.hpp"

#include <map>

#include "index/matcher.hpp"
#include "index/phrases.hpp"
#include "platform/parallel.hpp"

namespace hashgram::index {
namespace {

// A matcher's pieces are then long enough that mending their starts costs little.
constexpr std::int64_t kTokensInTask = 1 << 18;

// Matches the texts. Calls visit(text, first, matcher), where the text's first token has the index
// `first` in the matcher's results.
template <class Visit>
void match_texts(const CorpusIndex& index, const EncodedView& texts, unsigned threads,
                 const Visit& visit) {
  std::vector<Matcher> matchers(threads);
  TextTasks(texts).run(
      threads, [&](std::size_t, std::size_t first, const EncodedView& some, unsigned worker) {
        Array<WordId> ids;
        for (std::size_t i = 0; i < some.sentences(); ++i) {
          ids.push_back(kUnknown);
          ids.append(some.ids.begin() + some.offsets[i], some.ids.begin() + some.offsets[i + 1]);
        }
        matchers[worker].match(index.shards(), ids);
        for (std::size_t i = 0; i < some.sentences(); ++i)
          visit(first + i, some.offsets[i] - some.offsets[0] + i + 1, matchers[worker]);
      });
}

}  // namespace

TextTasks::TextTasks(const EncodedView& texts) : texts_(texts) {
  for (std::size_t end = 1; end <= texts.sentences(); ++end) {
    if (end == texts.sentences() ||
        texts.offsets[end] - texts.offsets[cuts_.back()] >= kTokensInTask)
      cuts_.push_back(end);
  }
}

void TextTasks::run(unsigned threads, const TextTask& task) const {
  parallel_for(size(), threads, [&](std::size_t i, unsigned worker) {
    task(i, cuts_[i], {texts_.ids, texts_.offsets.subspan(cuts_[i], cuts_[i + 1] - cuts_[i] + 1)},
         worker);
  });
}

LongestMatches longest_matches(const CorpusIndex& index, const EncodedView& texts,
                               unsigned threads) {
  LongestMatches all{Array<std::int64_t>(texts.ids.size()), Array<std::int64_t>(texts.ids.size())};
  match_texts(
      index, texts, threads, [&](std::size_t text, std::size_t first, const Matcher& matcher) {
        const std::int64_t size = texts.offsets[text + 1] - texts.offsets[text];
        std::copy_n(matcher.lengths.data() + first, size, all.lengths.data() + texts.offsets[text]);
        std::copy_n(matcher.counts.data() + first, size, all.counts.data() + texts.offsets[text]);
      });
  return all;
}

CountRatios count_ratios(const CorpusIndex& index, const EncodedView& texts,
                         std::span<const bool> marked, std::span<const double> values,
                         unsigned threads) {
  CountRatios all{longest_matches(index, texts, threads), Array<double>(texts.ids.size())};
  std::vector<std::map<std::vector<WordId>, double>> sums(threads);
  TextTasks(texts).run(
      threads, [&](std::size_t, std::size_t, const EncodedView& some, unsigned worker) {
        const auto sum_after = [&](std::span<const WordId> context) {
          const auto [entry, is_new] = sums[worker].try_emplace({context.begin(), context.end()});
          if (!is_new) return entry->second;
          const auto [ids, counts] = followers(index, context);
          for (std::size_t i = 0; i < ids.size(); ++i)
            entry->second += ids[i] < values.size() ? values[ids[i]] * counts[i] : 0;
          return entry->second;
        };
        // Each token's match is replaced with that of the token before it.
        for (std::size_t text = 0; text < some.sentences(); ++text) {
          std::int64_t length = 0, count = 0;
          for (auto i = some.offsets[text]; i < some.offsets[text + 1]; ++i) {
            double follows = all.lengths[i] > length ? all.counts[i] : 0;
            if (marked[i] && length > 0)
              follows = values.empty() ? 0 : sum_after(texts.ids.subspan(i - length, length));
            all.ratios[i] = follows / std::max<std::int64_t>(count, 1);
            std::swap(length, all.lengths[i]);
            std::swap(count, all.counts[i]);
            if (texts.ids[i] == kBoundary) length = count = 0;
          }
        }
      });
  return all;
}

}  // namespace hashgram::index
