#include "train/held_out.hpp"

#include <numeric>

#include "corpus/reader.hpp"
#include "corpus/token_reader.hpp"
#include "platform/parallel.hpp"
#include "stages/shard_trie.hpp"
#include "train/count.hpp"
#include "vocab/normalizing_word_map.hpp"

namespace hashgram {
namespace {

// Gives the order of the whole n-gram that ends a row.
unsigned reach_of(std::span<const Token> row) {
  unsigned order = 1;
  while (order < row.size() && extends(row[row.size() - order], row[row.size() - order - 1]))
    ++order;
  return order;
}

// Sends each row to every shard that holds one of its suffixes.
void request_lookups(const BuildJob& job, const Rows& rows) {
  ShuffleBuffer buffer = job.make_buffer();
  const RowWriter writer(buffer, channels::kHeldOutRows, job.options.order, {});
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    (void)job.plan.walk(rows.tokens(row),
                        [&](std::uint32_t shard) { writer.add(shard, rows.tokens(row), row); });
  }
  buffer.flush();
}

// Writes the model's id of each word of the text's readers.
void find_held_out_words(const BuildJob& job, const WordList& spellings, const HeldOutText& text,
                         const Normalizer& normalizer) {
  const DraftVocabulary vocabulary(spellings, job.numbering.words, job.options.boundaries);
  std::optional<NormalizingWordMap> normalizing;
  const WordMap* word_map = &*vocabulary;
  if (normalizer)
    word_map = &normalizing.emplace(*vocabulary, normalizer, job.numbering.other_forms > 0);
  for (const std::uint32_t reader : text.readers) {
    write_final_ids(*text.store, reader,
                    [&](const Words& words, WordId* ids) { word_map->find(words, ids); });
  }
}

}  // namespace

Array<double> request_held_out(const BuildJob& job, const WordList& spellings,
                               const HeldOutText& text, const Normalizer& normalizer,
                               std::size_t limit) {
  constexpr std::size_t kRun = 1 << 16;
  find_held_out_words(job, spellings, text, normalizer);
  const unsigned order = job.options.order;
  const std::size_t stride = text.tokens / limit + 1;
  TokenReader reader(*text.store, order - 1);
  Array<Token> cells;
  std::uint64_t random = 0;
  for (const Chunk& block : text.store->chunks(channels::kTokens[0])) {
    const std::size_t size = block.size / sizeof(Token);
    for (std::size_t first = 0; first < size; first += kRun) {
      for (const Token& token : reader.read(block, first, std::min(size, first + kRun))) {
        if (opens_sentence(token) || ((random += kGoldenRatio) >> 32) * stride >> 32 != 0) continue;
        cells.append(&token + 1 - order, &token + 1);
      }
      poll_interrupt();
    }
  }
  request_lookups(job, {cells, order});
  Array<double> weights(cells.size() / order, 1);
  return weights;
}

Array<double> request_sample(const BuildJob& job) {
  Array<Token> cells;
  const auto rows = read_rows(*job.store, channels::kSampledRows[0], job.options.order, cells);
  request_lookups(job, rows);
  Array<double> weights(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row)
    weights[row] = static_cast<double>(rows.payload(row));
  return weights;
}

void look_up_shard(const BuildJob& job, std::uint32_t index) {
  Store& store = *job.store;
  const Shard& shard = job.plan[index];
  Array<Token> cells;
  const auto requested = read_rows(store, channels::kHeldOutRows[index], job.options.order, cells);
  if (cells.empty()) return;

  // There are few requests, so they are put in tries, and the shard's many n-grams are matched
  // against those.
  const std::size_t orders = shard.last_order;
  ShardTrie ngrams(orders);
  ShardTrie contexts(orders - 1);
  Array<std::uint32_t> ngram_ids(requested.size() * orders, kAbsent);
  Array<std::uint32_t> context_ids(requested.size() * orders, 0);
  ngrams.insert(requested, [&](unsigned order, std::size_t row, std::uint32_t id, bool) {
    ngram_ids[row * orders + order - 1] = id;
  });
  if (orders > 1) {
    contexts.insert(requested.contexts(), [&](unsigned order, std::size_t row, std::uint32_t id,
                                              bool) { context_ids[row * orders + order] = id; });
  }

  const ShardTrie trie(store, index, orders);
  CountReader reader(store, index);
  Array<std::uint32_t> same_ngram(1, 0);
  Array<std::uint32_t> same_context;
  CountedOrder stored;
  std::vector<HeldOutCounts> lookups;
  for (unsigned order = 1; order <= orders; ++order) {
    const Array<NgramKey>& keys = trie.keys(order);
    same_ngram = ngrams.level(order).match(keys, same_ngram);
    same_context = order == 1 ? Array<std::uint32_t>(keys.size(), 0)
                              : contexts.level(order - 1).match(keys, same_context);
    if (order < shard.first_order) continue;

    reader.read(stored);
    Array<std::uint64_t> counts(ngrams.size(order), 0);
    Array<ContextStatistics> statistics(order == 1 ? 1 : contexts.size(order - 1),
                                        ContextStatistics{});
    for (std::size_t id = 0; id < keys.size(); ++id) {
      if (same_context[id] == kAbsent) continue;
      statistics[same_context[id]] = stored.contexts[stored.context[id]];
      if (same_ngram[id] != kAbsent) counts[same_ngram[id]] = stored.count[id];
    }
    for (std::size_t row = 0; row < requested.size(); ++row) {
      const std::size_t at = row * orders + order - 1;
      if (order > reach_of(requested.tokens(row))) continue;
      lookups.push_back(
          {requested.payload(row), order, counts[ngram_ids[at]], statistics[context_ids[at]]});
    }
  }
  store.write(channels::kHeldOutCounts[0], lookups, from_task(index));
  store.discard(channels::kHeldOutRows[index]);
}

HeldOut::HeldOut(const BuildJob& job, std::size_t rows, bool left_out)
    : reach_(rows, 0),
      counts_(job.options.order, Array<std::uint64_t>(rows, 0)),
      contexts_(job.options.order, Array<ContextStatistics>(rows, ContextStatistics{})) {
  Array<HeldOutCounts> lookups;
  for (ChunkReader reader(*job.store, channels::kHeldOutCounts[0]); !reader.done();) {
    reader.read(lookups);
    for (HeldOutCounts& lookup : lookups) {
      if (left_out) {
        --lookup.context.with_count[std::min<std::uint64_t>(lookup.count--, 3)];
        ++lookup.context.with_count[std::min<std::uint64_t>(lookup.count, 3)];
        --lookup.context.total;
      }
      counts_[lookup.order - 1][lookup.row] = lookup.count;
      contexts_[lookup.order - 1][lookup.row] = lookup.context;
      reach_[lookup.row] = std::max(reach_[lookup.row], static_cast<std::uint8_t>(lookup.order));
    }
  }
  job.store->discard(channels::kHeldOutCounts[0]);
}

Array<double> HeldOut::totals(unsigned order) const {
  Array<double> totals(size());
  std::ranges::transform(contexts(order), totals.begin(), &ContextStatistics::total);
  return totals;
}

Array<double> HeldOut::probabilities(const Smoothing& smoothing, const Statistics& statistics,
                                     bool unseen) const {
  Array<std::uint32_t> own_context(size());
  std::iota(own_context.begin(), own_context.end(), 0);
  const Array<std::uint64_t> zeros(unseen ? size() : 0, 0);
  Array<double> lower(size(), 1 / statistics.predictable_words);
  Array<double> probability(size());
  Array<double> backoff(size());
  for (unsigned order = 1; order <= counts_.size(); ++order) {
    smoothing.estimate(
        {order, unseen ? zeros : counts(order), own_context, lower, {}, contexts(order)},
        probability, backoff);
    for (std::size_t i = 0; i < size(); ++i)
      lower[i] = order <= reach_[i] ? probability[i] : lower[i];
  }
  return lower;
}

}  // namespace hashgram
