#include "arpa/reader.hpp"
#include "arpa/writer.hpp"
#include "support.hpp"
#include "table/scorer.hpp"

namespace hashgram {
namespace {

TEST(arpa_files_score_the_same) {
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
}

}  // namespace
}  // namespace hashgram
