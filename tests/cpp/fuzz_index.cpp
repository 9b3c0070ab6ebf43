// A corpus index inside a .hgm file. The input has its vocabulary in the first so many cache lines
// as its last byte says, and then a shard.
#include <stdexcept>

#include "fuzzing.hpp"
#include "index/build.hpp"
#include "index/overlap.hpp"
#include "index/phrases.hpp"
#include "index/texts.hpp"

namespace {

using namespace hashgram;

void query(const index::CorpusIndex& corpus) {
  std::string repeated;
  for (int i = 0; i < 50; ++i) repeated += "a b ";
  const std::array<std::string_view, 5> lines{"a b c a b d a-rather-long-word", "a", "</s>",
                                              "c c z b a", repeated};
  Encoder encoder;
  const EncodedView texts = encoder.encode(lines, corpus.vocabulary());
  count_phrases(corpus, texts, 1);
  first_documents(corpus, texts, 1);
  documents_with(corpus, texts.ids, 2);
  index::OverlapFinder(corpus).find(texts, 3, 1);
  count_ratios(corpus, texts, Array<bool>(texts.ids.size(), true), Array<double>(5, 1), 1);
  followers(corpus, {});
  for (const index::Hit& hit : find_phrase(corpus, texts.ids.first(2), 20, 3)) {
    for (const WordId id : corpus.document(hit.document))
      std::ignore = corpus.vocabulary().spelling(id);
  }
  std::ignore = corpus.short_documents(3) + std::uint64_t{corpus.has_unknown()};
  shard_of_lines(corpus.shards()[0], {}, 3, corpus.vocabulary().size(), 1);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::size_t cut = size == 0 ? 0 : data[--size] * kCacheLine;
  if (cut > size) return 0;
  const AlignedCopy vocabulary(data, cut), shard(data + cut, size - cut);
  try {
    query(index::CorpusIndex(vocabulary.bytes(), std::array{shard.bytes(), shard.bytes()}));
  } catch (const FormatError&) {
    return 0;
  }
  return 0;
}
