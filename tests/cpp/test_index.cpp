#include <numeric>
#include <random>

#include "corpus/numbering.hpp"
#include "corpus/reader.hpp"
#include "index/build.hpp"
#include "index/overlap.hpp"
#include "index/phrases.hpp"
#include "index/suffix_sort.hpp"
#include "index/texts.hpp"
#include "shuffle/local_store.hpp"
#include "support.hpp"

namespace hashgram {
namespace {

TEST(suffixes_are_sorted_however_the_text_repeats) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (unsigned trial = 0; trial < 300; ++trial) {
    const std::size_t size = 1 + random() % (trial % 30 == 0 ? 2000 : 60);
    const std::uint16_t symbols = 1 + random() % (trial % 3 == 0 ? 40 : 3);
    std::vector<std::uint16_t> text(1, random() % symbols);
    while (text.size() < size) {
      const std::size_t from = random() % text.size();
      for (std::size_t i = 0, copied = random() % 3 == 0 ? random() % size : 0; i < copied; ++i)
        text.push_back(text[from + i]);
      text.insert(text.end(), random() % 3 == 0 ? random() % 30 : 1, random() % symbols);
    }
    std::vector<std::uint32_t> expected(text.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(expected, [&](std::uint32_t a, std::uint32_t b) {
      return std::lexicographical_compare(text.begin() + a, text.end(), text.begin() + b,
                                          text.end());
    });
    Array<std::uint32_t> order(text.size());
    const std::uint32_t alphabet = trial % 2 == 0 ? symbols : 60'000 >> trial % 11;
    index::sort_suffixes<std::uint16_t>(text, alphabet, order.data(), 1 + trial % kThreads);
    expect(std::ranges::equal(expected, order));
  }
}

TEST(an_index_finds_its_own_documents) {
  const auto store = std::make_shared<LocalStore>();
  const auto lines = views(corpus());
  CorpusReader reader(store, 0, 0, true, true);
  const std::size_t half = lines.size() / 2;
  for (const std::size_t block : {0, 1}) {
    reader.add(block, std::span(lines).subspan(block * half, half));
    index::write_documents(*store, {0, block}, "", std::vector<std::uint32_t>(half, 1));
  }
  reader.finish();
  const NumberedWords words = number_words(*store, std::array{reader.id()}, {}, {});
  const Pages vocabulary = index::vocabulary_image(words.spellings);
  const auto first = index::build_shard(*store, 0, 1, words.words, kThreads);
  const auto second = index::build_shard(*store, 1, 2, words.words, kThreads);
  const std::array<std::span<const std::byte>, 2> images{first.bytes, second.bytes};
  const index::CorpusIndex both(vocabulary.bytes(), images);

  Encoder encoder;
  const EncodedView texts = encoder.encode(std::span(lines).first(2 * half), both.vocabulary());
  const auto matches = longest_matches(both, texts, kThreads);
  const auto overlaps = index::OverlapFinder(both).find(texts, 4, kThreads);
  for (std::size_t i = 0; i < texts.sentences(); ++i) {
    const std::int64_t size = texts.offsets[i + 1] - texts.offsets[i];
    expect(std::ranges::equal(both.document(i), texts.ids.subspan(texts.offsets[i], size)));
    expect(size == 0 || matches.lengths[texts.offsets[i + 1] - 1] == size);
    expect(overlaps.longest[i] == size && overlaps.shared[i] == (size < 4 ? 0 : size));
  }
}

}  // namespace
}  // namespace hashgram
