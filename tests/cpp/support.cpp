#include "support.hpp"

#include <cmath>
#include <filesystem>
#include <random>

#include "building.hpp"
#include "corpus/reader.hpp"
#include "platform/parallel.hpp"
#include "query/batch.hpp"
#include "shuffle/local_store.hpp"
#include "table/predictor.hpp"
#include "table/scorer.hpp"

namespace hashgram {
namespace {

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

}  // namespace

void expect(bool condition, int line) {
  if (!condition) throw std::logic_error("failed at line " + std::to_string(line));
}

const std::vector<std::string>& corpus() {
  static const auto lines = random_lines(6000, 1);
  return lines;
}

std::vector<std::string_view> views(const std::vector<std::string>& lines) {
  return {lines.begin(), lines.end()};
}

Pages build(const BuildOptions& options, std::string_view method,
            const std::vector<double>& parameters, std::size_t memory, VocabularyRule rule) {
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
  return run_stages(builder, method, parameters, kThreads);
}

BuildOptions options_for(unsigned order, std::uint64_t shard_rows, Product product) {
  BuildOptions options;
  options.order = order;
  options.product = product;
  options.continuation_counts = true;
  options.max_shard_rows = shard_rows;
  options.buffer_bytes = 1 << 16;
  return options;
}

Pages kneser_ney(unsigned order, std::uint64_t shard_rows, std::size_t memory) {
  return build(options_for(order, shard_rows), "kneser-ney", {0.5, 1, 1.5}, memory);
}

Array<double> scores_of(const Scorer& scorer, unsigned threads) {
  static const auto lines = random_lines(8000, 2);
  return score_sentences(scorer, Texts(views(lines)), {{}, threads}).log10;
}

void expect_sums_of_one(const Pages& image) {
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

}  // namespace hashgram
