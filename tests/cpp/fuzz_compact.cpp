// The compact trie inside a .hgm file.
#include "compact/convert.hpp"
#include "compact/scorer.hpp"
#include "fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hashgram;
  const AlignedCopy image(data, size);
  try {
    const compact::TrieScorer scorer(image.bytes());
    exercise(scorer);
    compact::expand(scorer.trie(), {});
  } catch (const FormatError&) {
    return 0;
  }
  return 0;
}
