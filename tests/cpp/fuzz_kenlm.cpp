#include "formats/kenlm_probing.hpp"
#include "formats/kenlm_trie.hpp"
#include "fuzzing.hpp"
#include "query/table_scorer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hashgram;
  const AlignedCopy file(data, size);
  try {
    kenlm::PartReader parts(file.bytes());
    const auto header = kenlm::Header::read(parts);
    if (header.is_probing()) {
      exercise(*kenlm::open_probing(header, parts));
    } else if (header.has_word_list) {
      exercise(TableScorer(kenlm::read_trie(header, parts, 1).bytes()));
    } else {
      exercise(*kenlm::open_unspelled_trie(header, parts, 1));
    }
  } catch (const FormatError&) {
    return 0;
  }
  return 0;
}
