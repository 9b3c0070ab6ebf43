// A count file, and the build that checks its counts and makes a table of them.
#include <numeric>

#include "building.hpp"
#include "fuzzing.hpp"
#include "shuffle/local_store.hpp"
#include "table/scorer.hpp"
#include "train/count_text.hpp"

namespace hashgram {
namespace {

// Gives nothing for counts that training/count_files.py refuses before it builds.
std::optional<BuildOptions> options_for(const CountText::Summary& levels) {
  BuildOptions options{.order = 0, .boundaries = false, .prune = {}};
  bool starts = false;
  for (unsigned order = 1; order <= levels.size(); ++order) {
    const OrderSummary& level = levels[order - 1];
    if (level.ngrams == 0) continue;
    if (++options.order != order || level.total > kMaxTokens) return std::nullopt;
    options.boundaries |= level.ending > 0;
    starts |= level.starting > 0;
  }
  if (options.order == 0 || (starts && !options.boundaries)) return std::nullopt;
  return options;
}

Pages build(const CountText& counts, const BuildOptions& options) {
  const auto store = std::make_shared<LocalStore>();
  Builder builder(options, store);
  builder.add_counts(counts, 0);
  std::vector<std::uint32_t> readers(counts.word_lists());
  std::iota(readers.begin(), readers.end(), 0);
  VocabularyRule rule;
  rule.boundaries = options.boundaries;
  const NumberedWords words = number_words(*store, readers, rule, {});
  builder.make_plan(words, words.spellings, 0);
  return run_stages(builder, "kneser-ney", {0.5, 1, 1.5}, 1);
}

}  // namespace
}  // namespace hashgram

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hashgram;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  std::vector<std::string_view> lines;
  for (std::size_t start = 0; start < size; start += lines.back().size() + 1)
    lines.push_back(text.substr(start, text.find('\n', start) - start));
  Pages image;
  try {
    CountText counts(std::make_shared<LocalStore>(), 4, 1, size % 2 * SIZE_MAX);
    counts.add(0, std::span(lines).first(lines.size() / 2), 1);
    counts.add(1, std::span(lines).subspan(lines.size() / 2), 1 + lines.size() / 2);
    counts.finish();
    auto options = options_for(counts.summary());
    if (!options) return 0;
    options->continuation_counts = true;
    image = build(counts, *options);
  } catch (const FormatError&) {
    return 0;
  }
  exercise(*open_table(image.bytes()));  // whatever is accepted must give a sound table
  return 0;
}
