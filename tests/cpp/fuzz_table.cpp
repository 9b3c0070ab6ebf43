// The table inside a .hgm file. What surrounds it is read by Python, under a checksum.
#include "arpa/writer.hpp"
#include "compact/convert.hpp"
#include "fuzzing.hpp"
#include "kenlm/probing.hpp"
#include "prune/pruning.hpp"
#include "table/predictor.hpp"
#include "table/scorer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hashgram;
  const AlignedCopy image(data, size);
  try {
    const auto opened = open_table(image.bytes());
    const TableScorer& scorer = *opened;
    exercise(scorer);
    const std::array context{scorer.word_map().find_word("a"), scorer.word_map().find_word("b")};
    const Predictor predictor(scorer.table());
    (void)predictor.best(context, 3);
    (void)predictor.all(context);
    ArpaWriter writer(scorer.table(), size / 64 % 2 == 1, {});
    for (unsigned order = 1; order <= scorer.order(); ++order) {
      for (std::size_t part = writer.start_order(order); part-- > 0;) (void)writer.format(part);
    }
    compact::compress(scorer.table(), {});
    prune_by_entropy(scorer.table(), 1e-3, 20, 1);
    if (scorer.order() > 1) kenlm::write_probing(scorer.table(), 1);
  } catch (const FormatError&) {
    return 0;
  } catch (const std::invalid_argument&) {
    return 0;  // a sound model that KenLM's format cannot hold
  }
  return 0;
}
