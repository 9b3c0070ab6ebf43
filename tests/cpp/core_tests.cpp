// The core on its own, on several threads, for the sanitizers and for other processors.
#include <cmath>
#include <filesystem>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <string>

#include "arpa/reader.hpp"
#include "arpa/writer.hpp"
#include "cache/caches.hpp"
#include "compact/convert.hpp"
#include "compact/scorer.hpp"
#include "corpus/reader.hpp"
#include "kenlm/hashing.hpp"
#include "kenlm/probing.hpp"
#include "platform/log10.hpp"
#include "platform/parallel.hpp"
#include "platform/parse_float.hpp"
#include "prune/pruning.hpp"
#include "query/batch.hpp"
#include "shuffle/local_store.hpp"
#include "stages/shard_trie.hpp"
#include "table/placement.hpp"
#include "table/predictor.hpp"
#include "table/scorer.hpp"
#include "train/builder.hpp"
#include "train/count.hpp"
#include "train/estimate.hpp"

namespace hashgram {
namespace {

constexpr unsigned kThreads = 3;

void expect(bool condition, int line = __builtin_LINE()) {
  if (!condition) throw std::logic_error("failed at line " + std::to_string(line));
}

std::vector<std::string> random_lines(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::string> lines(count);
  for (std::string& line : lines) {
    for (unsigned words = random() % 14; words > 0; --words) {
      const unsigned word = random() % (1U << random() % 10);
      line.append(word % 7 == 3 ? "a-long-word-" : "w").append(std::to_string(word)).push_back(' ');
    }
  }
  return lines;
}

const std::vector<std::string>& corpus() {
  static const auto lines = random_lines(6000, 1);
  return lines;
}

std::vector<std::string_view> views(const std::vector<std::string>& lines) {
  return {lines.begin(), lines.end()};
}

Pages build(const BuildOptions& options, std::string_view method,
            const std::vector<double>& parameters, std::size_t memory = SIZE_MAX,
            VocabularyRule rule = {}) {
  const auto store =
      std::make_shared<LocalStore>(memory, std::filesystem::temp_directory_path().string());
  const auto lines = views(corpus());
  const std::array<std::uint32_t, 3> readers{0, 1, 2};
  std::array<std::uint64_t, 3> tokens{};
  parallel_for(readers.size(), kThreads, [&](std::size_t i) {
    CorpusReader reader(store, 0, readers[i], options.boundaries, true);
    tokens[i] = reader.add(i, std::span(lines).subspan(i * lines.size() / 3, lines.size() / 3));
    reader.finish();
  });
  Builder builder(options, store);
  rule.boundaries = options.boundaries;
  rule.pruned_count = options.prune.empty() ? 0 : options.prune[0];
  const NumberedWords words = number_words(*store, readers, rule, {});
  builder.make_plan(words, words.spellings, tokens[0] + tokens[1] + tokens[2]);
  const auto run = [&](Stage stage) {
    for (const Range wave : builder.waves(stage)) builder.run(stage, wave, kThreads);
  };
  run(Stage::kShuffle);
  run(Stage::kCount);
  if (options.product == Product::kModel) {
    builder.choose_smoothing(method, parameters);
    run(Stage::kEstimate);
  }
  const auto sink = std::make_shared<MemorySink>(builder.image_size());
  builder.write_to(sink);
  run(Stage::kAssemble);
  builder.finish();
  return sink->pages();
}

BuildOptions options_for(unsigned order, std::uint64_t shard_rows,
                         Product product = Product::kModel) {
  BuildOptions options;
  options.order = order;
  options.product = product;
  options.continuation_counts = true;
  options.max_shard_rows = shard_rows;
  options.buffer_bytes = 1 << 16;
  return options;
}

Pages kneser_ney(unsigned order, std::uint64_t shard_rows = 2000, std::size_t memory = SIZE_MAX) {
  return build(options_for(order, shard_rows), "kneser-ney", {0.5, 1, 1.5}, memory);
}

Array<double> scores_of(const Scorer& scorer, unsigned threads = kThreads) {
  static const auto lines = random_lines(8000, 2);
  return score_sentences(scorer, Texts(views(lines)), {{}, threads}).log10;
}

void a_cap_keeps_the_same_words_in_little_memory() {
  const auto capped = [](std::uint64_t memory) {
    VocabularyRule rule;
    rule.most_frequent = 100;
    rule.memory = memory;
    rule.threads = kThreads;
    return build(options_for(2, 2000, Product::kCounts), "", {}, 0, rule);
  };
  const Pages whole = capped(UINT64_MAX);
  expect(Table(whole.bytes()).spec().words == 103);
  expect(std::ranges::equal(whole.bytes(), capped(20'000).bytes()));
}

void counts_are_those_of_a_map() {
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

void scores_do_not_depend_on_shards_memory_or_threads() {
  for (const unsigned order : {1, 2, 5, 20}) {
    const auto whole = scores_of(*open_table(kneser_ney(order, 1 << 20).bytes()), 1);
    expect(std::ranges::equal(whole,
                              scores_of(*open_table(kneser_ney(order, 500, 100 << 10).bytes()))));
  }
}

void threads_share_the_indexes_that_scoring_makes() {
  const Pages image = kneser_ney(3);
  const auto lines = views(corpus());
  std::vector<std::string_view> text;
  for (int copy = 0; copy < 12; ++copy) text.insert(text.end(), lines.begin(), lines.end());
  const auto warm = open_table(image.bytes());
  const auto scores = score_sentences(*warm, Texts(text), {{}, kThreads}).log10;
  expect(std::equal(scores.begin() + lines.size(), scores.end(), scores.begin()));
  expect(std::ranges::equal(scores_of(*warm), scores_of(*open_table(image.bytes()), 1)));
}

void probabilities_sum_to_one() {
  const std::array images{kneser_ney(4),
                          prune_by_entropy(Table(kneser_ney(4).bytes()), 0, 5000, kThreads)};
  for (const Pages& image : images) {
    const auto opened = open_table(image.bytes());
    const TableScorer& scorer = *opened;
    const Predictor predictor(scorer.table());
    parallel_for(12, kThreads, [&](std::size_t i) {
      const std::vector<WordId> context(i % 4, static_cast<WordId>(3 + i / 4));
      const Array<float> all = predictor.all(context);
      double sum = 0;
      for (const float log10 : all) sum += std::pow(10.0, log10);
      expect(std::abs(sum - 1) < 1e-5 &&
             predictor.best(context, 5)[0].log10 == std::ranges::max(all));
    });
  }
}

// Divides even a small model into many ranges and shards.
Allowance cramped() { return {.threads = kThreads, .thread_bytes = 1 << 17}; }

void other_formats_score_the_same() {
  const Pages image = kneser_ney(4);
  const auto opened = open_table(image.bytes());
  const TableScorer& scorer = *opened;
  for (const bool sort : {false, true}) {
    ArpaWriter writer(scorer.table(), sort, cramped());
    ArpaReader reader(cramped());
    for (unsigned order = 1; order <= scorer.order(); ++order) {
      for (std::size_t part = 0, parts = writer.start_order(order); part < parts; ++part) {
        const Array<char> text = writer.format(part);
        reader.feed({text.data(), text.size()});
      }
    }
    expect(std::ranges::equal(scores_of(scorer), scores_of(*open_table(reader.finish().bytes()))));
  }

  const Pages file = kenlm::write_probing(scorer.table(), kThreads);
  kenlm::PartReader parts(file.bytes());
  const auto header = kenlm::Header::read(parts);
  expect(std::ranges::equal(scores_of(scorer), scores_of(*kenlm::open_probing(header, parts))));
}

void compact_tries_score_nearly_the_same_and_expand_exactly() {
  for (const unsigned order : {1, 2, 5}) {
    const Pages image = kneser_ney(order);
    const auto opened = open_table(image.bytes());
    const TableScorer& exact = *opened;
    const Pages compressed = compact::compress(exact.table(), cramped());
    const Pages undivided = compact::compress(Table(kneser_ney(order, 1 << 20).bytes()), {});
    expect(std::ranges::equal(compressed.bytes(), undivided.bytes()));
    const compact::TrieScorer scorer(compressed.bytes());
    const auto scores = scores_of(scorer);
    expect(std::ranges::equal(scores, scores_of(exact),
                              [](double a, double b) { return std::abs(a - b) < 0.03; }));
    expect(std::ranges::equal(
        scores, scores_of(*open_table(compact::expand(scorer.trie(), cramped()).bytes()))));
  }
}

// A job of order 2 over the words 0 to 3. Shard 0 holds the unigrams, and shard 1 the bigrams.
Job two_shard_job() {
  Job job;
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

void the_count_stage_runs_alone() {
  const Job job = two_shard_job();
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
void the_estimate_stage_runs_alone() {
  const Job job = two_shard_job();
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

void a_skipped_step_is_an_error() {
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

void numbers_are_read_as_written() {
  for (const std::string_view text : {"-1.5", "-15e-1", "-1.5x", "-1.50 "}) {
    float value = 0;
    expect(parse_float(text, value).ptr - text.data() ==
           static_cast<std::ptrdiff_t>(text.find_last_not_of("x ") + 1));
    expect(value == -1.5F);
  }
}

void short_numbers_are_read_as_by_the_general_parser() {
  std::mt19937 random(5);
  const auto agrees = [](std::string text) {
    const std::size_t size = text.size();
    text.append(16, '7');
    float quick = 0;
    const bool parsed = parse_short_negative({text.data(), size}, quick);
    float value = 0;
    const auto result = parse_float({text.data(), size}, value);
    expect(!parsed || (result.ptr == &text[size] &&
                       std::bit_cast<std::uint32_t>(quick) == std::bit_cast<std::uint32_t>(value)));
    return parsed;
  };
  for (int trial = 0; trial < 20000; ++trial) {
    std::string text = "-" + std::to_string(random() % 10) + ".";
    for (unsigned digits = 1 + random() % 14; digits > 0; --digits)
      text += static_cast<char>('0' + random() % 10);
    expect(agrees(text));
    text[random() % text.size()] = static_cast<char>(random());
    agrees(text);
  }
  // These lie on either side of the point halfway between two floats.
  expect(agrees("-1.00000005960465") && agrees("-1.00000005960464"));
  expect(agrees("-0.0") && !agrees("-1.5e-3") && !agrees("-99") && !agrees("-0.123456789012345"));
}

void kenlm_tables_find_homes_by_the_remainder() {
  std::mt19937_64 random(6);
  const std::vector<std::byte> bytes(1 << 16);
  for (const std::size_t records : {1, 2, 3, 1000, 4096}) {
    const kenlm::ProbingTable<const std::byte> table({bytes.data(), 16 * records}, 16);
    for (std::uint64_t i = 0; i < 2000; ++i) {
      for (const std::uint64_t key : {i, ~i, std::uint64_t{random()}})
        expect(table.home(key) == &bytes[key % records * 16]);
    }
  }
}

void kenlm_hashes_have_their_known_values() {
  std::string padded = "language-model";
  padded.resize(32);
  expect(kenlm::hash_padded_word({padded.data(), 14}) == 0xd9ac7c796508bef7);
  expect(kenlm::extend_key(kenlm::extend_key(5, 4), 3) == 0x97c01e511bee84be);
}

// With so many keys, some share all 32 bits of their hash.
void keys_with_equal_hashes_are_told_apart() {
  std::mt19937 random(3);
  std::vector<NgramKey> keys(400'000);
  for (std::uint32_t i = 0; i < keys.size(); ++i) keys[i] = {static_cast<WordId>(random()), i};
  Interner interner;
  std::vector<std::uint32_t> ids(keys.size());
  for (int pass = 0; pass < 2; ++pass) {
    for (std::size_t i = 0; i < keys.size(); i += 1000) interner.intern({&keys[i], 1000}, &ids[i]);
    expect(interner.size() == keys.size());
    for (std::uint32_t i = 0; i < keys.size(); ++i) expect(ids[i] == i);
  }
}

void table_keys_stay_exact_with_the_largest_vocabulary() {
  std::mt19937 random(4);
  std::set<std::pair<Node, WordId>> stored;
  while (stored.size() < 20'000)
    stored.emplace(random() % 50'000, kMaxWords - 1 - random() % 40 * 1'000'000);
  std::vector<Node> suffixes;
  std::vector<WordId> words;
  for (const auto& [suffix, word] : stored) suffixes.push_back(suffix), words.push_back(word);
  const std::vector<float> values(stored.size());
  Segment segment{};
  size_segment(segment, stored.size(), kLanes, 50'000, kMaxWords);
  std::vector<Bucket> buckets(segment.buckets);
  std::vector<Node> nodes(stored.size());
  place_ngrams(segment, kLanes, {suffixes, words, values, values}, buckets, nodes);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    expect(find_node<Portable>(segment, buckets.data(), kLanes, suffixes[i], words[i]) == nodes[i]);
    const Node other = (suffixes[i] + 8) % 50'000;
    expect((find_node<Portable>(segment, buckets.data(), kLanes, other, words[i]) != kNoNode) ==
           stored.contains({other, words[i]}));
  }
}

void caches_sum_to_one_however_the_text_is_divided() {
  constexpr WordId kWords = 500;
  constexpr std::int64_t kTokens = 140'000;  // more than the history holds
  const CacheWeights weights(std::vector(kCaches, 300.0F), std::vector(533 * kCaches, 0.6F),
                             std::vector<std::uint16_t>(kWords));
  std::mt19937 random(1);
  std::vector<WordId> ids(kTokens);
  for (WordId& id : ids) id = 1 + random() % (1 + random() % (kWords - 1));
  const std::vector<double> uniform(kTokens, -std::log10(kWords));
  const std::vector<std::uint8_t> lengths(kTokens);
  const ScoredText text{uniform, lengths, ids};
  const std::vector<std::int64_t> offsets{0, 0, 5, 8500, kTokens};
  std::vector<double> whole(kTokens);
  score_with_caches(weights, text, offsets, kThreads, whole.data());

  CacheState state(weights);
  std::vector<double> log10(kTokens);
  for (std::size_t first = 8500, size = 1; first < kTokens; first += size, size *= 3)
    state.read(text.part(first, std::min<std::size_t>(first + size, kTokens)), &log10[first]);
  expect(std::equal(log10.begin() + 8500, log10.end(), whole.begin() + 8500));
  std::vector<double> next(kWords, 1.0 / kWords);
  CacheState(state).mix(next);
  expect(std::abs(std::reduce(next.begin(), next.end()) - 1) < 1e-4);
  const auto gradient = cache_gradient(weights, text.part(0, 8500), std::span(offsets).first(4));
  expect(std::reduce(gradient.begin(), gradient.end()) != 0);
}

void logarithms_are_those_of_the_c_library() {
  std::vector<double> values{0, 1};
  for (int step = 0; step < 2000; ++step) values.push_back(std::pow(0.71, step - 30));
  std::vector<float> logs(values.size());
  log10_all(values, logs.data());
  expect(std::isinf(logs[0]) && logs[1] == 0);
  for (std::size_t i = 2; i < values.size(); ++i)
    expect(std::abs(logs[i] - std::log10(values[i])) <= 6.1e-8 * std::abs(logs[i]));
}

}  // namespace
}  // namespace hashgram

int main() {
  using namespace hashgram;
  int passed = 0;
  int failed = 0;
  for (const std::string& name : instruction_sets()) {
    for (const auto test :
         {counts_are_those_of_a_map, scores_do_not_depend_on_shards_memory_or_threads,
          probabilities_sum_to_one, other_formats_score_the_same,
          compact_tries_score_nearly_the_same_and_expand_exactly, the_count_stage_runs_alone,
          the_estimate_stage_runs_alone, a_skipped_step_is_an_error, numbers_are_read_as_written,
          short_numbers_are_read_as_by_the_general_parser, kenlm_tables_find_homes_by_the_remainder,
          threads_share_the_indexes_that_scoring_makes, kenlm_hashes_have_their_known_values,
          keys_with_equal_hashes_are_told_apart, table_keys_stay_exact_with_the_largest_vocabulary,
          caches_sum_to_one_however_the_text_is_divided, logarithms_are_those_of_the_c_library,
          a_cap_keeps_the_same_words_in_little_memory}) {
      try {
        use_instruction_set(name);
        test();
        ++passed;
      } catch (const std::exception& error) {
        std::cout << name << ": " << error.what() << '\n';
        ++failed;
      }
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}
