#include "query/batch.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "platform/parallel.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kTaskBytes = 64 << 10;
constexpr std::size_t kBytesPerWord = 5;
constexpr std::size_t kMaxKeptTokens = 1 << 20;

struct Workspace {
  Encoder encoder;
  Encoded translated;
  TokenStream stream;
  Matches matches;
  bool busy = false;
};

// Borrows the thread's workspace. If a signal handler scores text while it is borrowed, the handler
// gets a fresh one.
class Lease {
 public:
  Lease() {
    thread_local Workspace kept;
    if (kept.busy) spare_ = std::make_unique<Workspace>();
    workspace_ = kept.busy ? spare_.get() : &kept;
    workspace_->busy = true;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    workspace_->busy = false;
    if (workspace_->stream.tokens.capacity() > kMaxKeptTokens) *workspace_ = Workspace();
  }
  Workspace& operator*() const { return *workspace_; }

 private:
  std::unique_ptr<Workspace> spare_;
  Workspace* workspace_;
};

void check_ids(const EncodedView& encoded, WordId words) {
  WordId largest = 0;
  for (auto i = encoded.offsets.front(); i < encoded.offsets.back(); ++i) {
    largest = std::max(largest, encoded.ids[i]);
  }
  if (largest >= words) {
    throw std::invalid_argument("id " + std::to_string(largest) +
                                " is out of range: the model has " + std::to_string(words) +
                                " words");
  }
}

// Returns the ids or the indices of sentences that are not text.
EncodedView numbers_of(const Sentences& sentences) {
  const auto* indexed = std::get_if<IndexedView>(&sentences);
  return indexed != nullptr ? indexed->indices : std::get<EncodedView>(sentences);
}

// Divides the sentences into tasks. Returns the first sentence of each task, plus one final end.
std::vector<std::size_t> divide(const Sentences& sentences) {
  std::vector<std::size_t> cuts{0};
  const auto cut = [&](std::size_t count, const auto& bytes_of) {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < count; ++i) {
      bytes += bytes_of(i) + 2 * kBytesPerWord;
      if (bytes < kTaskBytes && i + 1 < count) continue;
      cuts.push_back(i + 1);
      bytes = 0;
    }
  };
  if (const auto* texts = std::get_if<Texts>(&sentences)) {
    cut(texts->size(), [&](std::size_t i) { return (*texts)[i].size(); });
  } else {
    const EncodedView encoded = numbers_of(sentences);
    check_offsets(encoded);
    cut(encoded.sentences(), [&](std::size_t i) {
      return (encoded.offsets[i + 1] - encoded.offsets[i]) * kBytesPerWord;
    });
  }
  return cuts;
}

// Frames each task's sentences, and calls use(task, the workspace).
template <class Use>
void for_each_task(const WordMap& word_map, const Sentences& sentences,
                   const std::vector<std::size_t>& cuts, const BatchOptions& options,
                   const Use& use) {
  // Starting a thread costs about as much as one task, so each thread must get at least two.
  const auto threads =
      static_cast<unsigned>(std::min<std::size_t>(options.threads, cuts.size() / 2));
  const auto* indexed = std::get_if<IndexedView>(&sentences);
  Array<WordId> listed(indexed != nullptr ? indexed->words.count : 0);
  if (!listed.empty()) word_map.find(indexed->words, listed.data());
  parallel_for(cuts.size() - 1, threads, [&](std::size_t task) {
    const Lease lease;
    Workspace& workspace = *lease;
    const std::size_t count = cuts[task + 1] - cuts[task];
    EncodedView encoded;
    if (const auto* texts = std::get_if<Texts>(&sentences)) {
      encoded = workspace.encoder.encode(texts->subspan(cuts[task], count), word_map);
    } else {
      encoded = numbers_of(sentences);
      encoded.offsets = encoded.offsets.subspan(cuts[task], count + 1);
      if (indexed != nullptr)
        encoded = translate(encoded, listed, workspace.translated);
      else
        check_ids(encoded, word_map.size());
    }
    frame(encoded, word_map.boundaries(), options.framing, workspace.stream);
    use(task, workspace);
  });
}

void cap_unknown_words(std::span<const Token> tokens, float ceiling, Matches& matches) {
  float* log10 = matches.log10.data();
  for (std::size_t i = 0; i < tokens.size(); ++i)
    log10[i] = std::min(log10[i], tokens[i] == kUnknown ? ceiling : log10[i]);
}

struct Totals {
  double log10 = 0;
  std::int64_t oovs = 0;
};

// Both sums share one loop, because the end of each loop is mispredicted.
Totals sum_sentence(const Token* tokens, const Matches& matches, std::size_t begin,
                    std::size_t end) {
  Totals totals;
  for (std::size_t i = begin + 1; i < end; ++i) {
    totals.log10 += matches.log10[i];
    totals.oovs += static_cast<std::int64_t>(tokens[i] == kUnknown);
  }
  return totals;
}

// Copies a column to `out`, leaving out the token that opens each sentence.
template <class T>
void append_predicted(const TokenStream& stream, const Array<T>& column, Array<T>& out) {
  out.resize(stream.tokens.size() - stream.sentences());
  for (std::size_t i = 0; i < stream.sentences(); ++i) {
    std::copy(column.data() + stream.starts[i] + 1, column.data() + stream.starts[i + 1],
              out.data() + stream.starts[i] - i);
  }
}

TokenScores predicted_words(const TokenStream& stream) {
  TokenScores part;
  append_predicted(stream, stream.tokens, part.ids);
  for (std::size_t i = 1; i <= stream.sentences(); ++i) {
    part.offsets.push_back(static_cast<std::int64_t>(stream.starts[i] - i));
  }
  return part;
}

TokenScores join(std::vector<TokenScores>& parts) {
  TokenScores all;
  const auto concatenate = [&](auto column) {
    std::size_t size = 0;
    for (const TokenScores& part : parts) size += (part.*column).size();
    (all.*column).resize(size);
    auto* out = (all.*column).begin();
    for (TokenScores& part : parts) {
      out = std::ranges::copy(part.*column, out).out;
      part.*column = {};
    }
  };
  all.offsets.push_back(0);
  for (const TokenScores& part : parts) {
    const std::int64_t before = all.offsets.back();
    for (const std::int64_t offset : part.offsets) all.offsets.push_back(before + offset);
  }
  concatenate(&TokenScores::log10);
  concatenate(&TokenScores::ngram_length);
  concatenate(&TokenScores::ids);
  return all;
}

}  // namespace

void check_offsets(const EncodedView& encoded) {
  if (encoded.offsets.empty() || encoded.offsets.front() < 0 ||
      !std::ranges::is_sorted(encoded.offsets) ||
      encoded.offsets.back() > static_cast<std::int64_t>(encoded.ids.size())) {
    throw std::invalid_argument("offsets must rise from 0 or more to at most the number of ids (" +
                                std::to_string(encoded.ids.size()) + ")");
  }
}

SentenceScores score_sentences(const Scorer& scorer, const Sentences& sentences,
                               const BatchOptions& options) {
  const std::vector<std::size_t> cuts = divide(sentences);
  SentenceScores scores;
  scores.log10.resize(cuts.back(), 0);
  scores.tokens.resize(cuts.back(), 0);
  scores.oovs.resize(cuts.back(), 0);
  for_each_task(
      scorer.word_map(), sentences, cuts, options, [&](std::size_t task, Workspace& workspace) {
        const TokenStream& stream = workspace.stream;
        scorer.score(stream.tokens, workspace.matches);
        if (std::isfinite(options.unknown_ceiling))
          cap_unknown_words(stream.tokens, options.unknown_ceiling, workspace.matches);
        for (std::size_t i = 0; i < stream.sentences(); ++i) {
          const std::size_t begin = stream.starts[i];
          const std::size_t end = stream.starts[i + 1];
          const Totals totals = sum_sentence(stream.tokens.data(), workspace.matches, begin, end);
          scores.log10[cuts[task] + i] = totals.log10;
          scores.tokens[cuts[task] + i] = static_cast<std::int64_t>(end - begin - 1);
          scores.oovs[cuts[task] + i] = totals.oovs;
        }
      });
  return scores;
}

TokenScores score_tokens(const Scorer& scorer, const Sentences& sentences,
                         const BatchOptions& options) {
  const std::vector<std::size_t> cuts = divide(sentences);
  std::vector<TokenScores> parts(cuts.size() - 1);
  for_each_task(scorer.word_map(), sentences, cuts, options,
                [&](std::size_t task, Workspace& workspace) {
                  scorer.score(workspace.stream.tokens, workspace.matches);
                  TokenScores& part = parts[task] = predicted_words(workspace.stream);
                  append_predicted(workspace.stream, workspace.matches.log10, part.log10);
                  append_predicted(workspace.stream, workspace.matches.length, part.ngram_length);
                });
  return join(parts);
}

void visit_sentence(const Scorer& scorer, std::string_view sentence, const Framing& framing,
                    const std::function<void(std::span<const Token>, const Matches&)>& visit) {
  const Lease lease;
  Workspace& workspace = *lease;
  const WordMap& word_map = scorer.word_map();
  frame(workspace.encoder.encode({&sentence, 1}, word_map), word_map.boundaries(), framing,
        workspace.stream);
  scorer.score(workspace.stream.tokens, workspace.matches);
  visit(workspace.stream.tokens, workspace.matches);
}

SentenceScore score_sentence(const Scorer& scorer, std::string_view sentence,
                             const Framing& framing) {
  SentenceScore score{};
  visit_sentence(
      scorer, sentence, framing, [&](std::span<const Token> tokens, const Matches& matches) {
        score = {sum_sentence(tokens.data(), matches, 0, tokens.size()).log10, tokens.size() - 1};
      });
  return score;
}

Framed frame_sentences(const WordMap& word_map, const Sentences& sentences,
                       const BatchOptions& options) {
  const std::vector<std::size_t> cuts = divide(sentences);
  std::vector<TokenScores> parts(cuts.size() - 1);
  Array<std::uint8_t> opened(cuts.back());
  for_each_task(word_map, sentences, cuts, options, [&](std::size_t task, Workspace& workspace) {
    const TokenStream& stream = workspace.stream;
    parts[task] = predicted_words(stream);
    for (std::size_t i = 0; i < stream.sentences(); ++i)
      opened[cuts[task] + i] = stream.tokens[stream.starts[i]] != kNoWord ? 1 : 0;
  });
  TokenScores all = join(parts);
  return {{std::move(all.ids), std::move(all.offsets)}, std::move(opened)};
}

Encoded encode_sentences(const WordMap& word_map, const Sentences& sentences,
                         const BatchOptions& options) {
  const std::vector<std::size_t> cuts = divide(sentences);
  std::vector<TokenScores> parts(cuts.size() - 1);
  BatchOptions closed = options;
  closed.framing.eos = true;
  const bool has_end = word_map.boundaries().end != kNoWord;
  for_each_task(word_map, sentences, cuts, closed, [&](std::size_t task, Workspace& workspace) {
    const TokenStream& stream = workspace.stream;
    TokenScores& part = parts[task];
    for (std::size_t i = 0; i < stream.sentences(); ++i) {
      const Token* tokens = stream.tokens.data();
      part.ids.append(tokens + stream.starts[i] + 1,
                      tokens + stream.starts[i + 1] - (has_end ? 1 : 0));
      part.offsets.push_back(static_cast<std::int64_t>(part.ids.size()));
    }
  });
  TokenScores all = join(parts);
  return {std::move(all.ids), std::move(all.offsets)};
}

}  // namespace hashgram
