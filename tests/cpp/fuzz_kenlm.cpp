#include "fuzzing.hpp"
#include "kenlm/probing.hpp"
#include "kenlm/trie.hpp"
#include "platform/allowance.hpp"
#include "table/scorer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hashgram;
  const AlignedCopy file(data, size);
  try {
    kenlm::PartReader parts(file.bytes());
    const auto header = kenlm::Header::read(parts);
    const auto scorer =
        header.is_probing() ? kenlm::open_probing(header, parts) : kenlm::open_trie(header, parts);
    exercise(*scorer);
    if (const auto image = scorer->as_table({})) exercise(*open_table(image->bytes()));
  } catch (const FormatError&) {
    return 0;
  }
  return 0;
}
