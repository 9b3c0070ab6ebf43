#include <cmath>
#include <map>

#include "shuffle/local_store.hpp"
#include "stages/shard_trie.hpp"
#include "support.hpp"
#include "table/scorer.hpp"
#include "train/builder.hpp"
#include "train/count.hpp"
#include "train/estimate.hpp"

namespace hashgram {
namespace {

TEST(counts_are_those_of_a_map) {
  const Pages image = build(options_for(4, 300, Product::kCounts), "", {}, 0);
  const Table table(image.bytes());
  Encoder encoder;
  TokenStream stream;
  frame(encoder.encode(views(corpus()), table.vocabulary()), table.vocabulary().boundaries(), {},
        stream);
  std::map<std::vector<WordId>, std::uint64_t> expected;
  for (std::size_t s = 0; s < stream.sentences(); ++s) {
    for (std::size_t last = stream.starts[s] + 1; last < stream.starts[s + 1]; ++last) {
      std::vector<WordId> ngram;
      for (std::size_t i = last + 1; i-- > stream.starts[s] && ngram.size() < 4;) {
        ngram.insert(ngram.begin(), word_of(stream.tokens[i]));
        ++expected[ngram];
      }
    }
  }
  std::map<std::vector<WordId>, std::uint64_t> listed;
  NgramList list;
  for (unsigned order = 1; order <= 4; ++order) {
    for (const Slice slice : slices_of(table, order)) {
      list_ngrams(table, slice, list);
      for (std::size_t i = 0; i < list.size(); ++i) {
        if (as_count(list.values[i]) > 0)
          listed[{list[i].begin(), list[i].end()}] = as_count(list.values[i]);
      }
    }
  }
  expect(listed == expected);
}

TEST(scores_do_not_depend_on_shards_memory_or_threads) {
  for (const unsigned order : {1, 2, 5, 20}) {
    const auto whole = scores_of(*open_table(kneser_ney(order, 1 << 20).bytes()), 1);
    expect(std::ranges::equal(whole,
                              scores_of(*open_table(kneser_ney(order, 500, 100 << 10).bytes()))));
  }
}

// A job of order 2 over the words 0 to 3. Shard 0 holds the unigrams, and shard 1 the bigrams.
BuildJob two_shard_job() {
  BuildJob job;
  job.options.order = 2;
  job.options.boundaries = false;
  job.store = std::make_shared<LocalStore>();
  job.numbering.words = job.numbering.ids = 4;
  job.workload.shard_rows = 100;
  job.plan = ShardPlan(2, 4, 5, 100, {{}, 2});
  return job;
}

template <class T>
bool holds(const Array<T>& items, std::initializer_list<T> expected) {
  return std::ranges::equal(items, expected);
}

TEST(the_count_stage_runs_alone) {
  const BuildJob job = two_shard_job();
  Store& store = *job.store;
  const Array<Token> text{1, 2, 3, 2, 1, 2, 1, 3};
  const Array<Token> weighted{1, 3, 300, 0};
  write_rows(store, channels::kTextRows[1], {}, {text, 2});
  write_rows(store, channels::kWeightedRows[1], {}, {weighted, 2});
  count_shard(job, 1);

  // Ids follow the first appearance of each bigram: "1 2", "3 2", "1 3".
  CountedOrder bigrams;
  CountReader(store, 1).read(bigrams);
  expect(holds<std::uint64_t>(bigrams.count, {2, 1, 301}));
  expect(holds<std::uint32_t>(bigrams.context, {0, 1, 0}));
  expect(bigrams.contexts[0].total == 303 && bigrams.contexts[0].types() == 2);

  Array<Token> cells;
  const auto suffixes = read_rows(store, channels::kChildCounts[0], 1, cells);
  expect(suffixes.size() == 2 && suffixes.tokens(0)[0] == 2 && suffixes.tokens(1)[0] == 3);
  expect(suffixes.payload(0).raw == 3 && suffixes.payload(0).continuation == 2);
  expect(suffixes.payload(1).raw == 301 && suffixes.payload(1).continuation == 1);
}

// The shard holds only "1 2", seen three times. Witten-Bell gives it 3/4 + 1/4 * P(2).
TEST(the_estimate_stage_runs_alone) {
  const BuildJob job = two_shard_job();
  Store& store = *job.store;
  ChunkWriter keys(store, channels::kKeys[1]);
  keys.write(Array<NgramKey>{{2, 0}});
  keys.write(Array<NgramKey>{{1, 0}});
  store.write(channels::kSmallCounts[1], Array<std::uint8_t>{3});
  store.write(channels::kLargeCounts[1], {});
  store.write(channels::kContextIds[1], Array<std::uint32_t>{0});
  store.write(channels::kSuffixProbabilities[1], Array<double>{0.2});
  ShuffleBuffer buffer = job.make_buffer();
  estimate_shard(job, *make_smoothing("witten-bell", {}, {}), 1, buffer);
  buffer.flush();

  expect(std::abs(store.read_all(channels::kLog10[1])[0] - std::log10(0.8)) < 1e-6);
  Array<Token> cells;
  const auto backoffs = read_rows(store, channels::kBackoffs[0], 1, cells);
  expect(backoffs.size() == 1 && backoffs.tokens(0)[0] == 1);
  expect(std::abs(backoffs.payload(0) - std::log10(0.25)) < 1e-6);
}

TEST(a_skipped_step_is_an_error) {
  for (const Stage stage : {Stage::kEstimate, Stage::kAssemble}) {
    std::string message;
    try {
      Builder({}, std::make_shared<LocalStore>()).run(stage, {0, 1}, 1);
    } catch (const std::logic_error& error) {
      message = error.what();
    }
    expect(message.starts_with("the build has skipped a step"));
  }
}

}  // namespace
}  // namespace hashgram
