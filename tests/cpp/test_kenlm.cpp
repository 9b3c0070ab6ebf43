#include <random>

#include "kenlm/hashing.hpp"
#include "kenlm/probing.hpp"
#include "support.hpp"
#include "table/scorer.hpp"

namespace hashgram {
namespace {

TEST(probing_files_score_the_same) {
  const Pages image = kneser_ney(4);
  const auto opened = open_table(image.bytes());
  const TableScorer& scorer = *opened;
  const Pages file = kenlm::write_probing(scorer.table(), kThreads);
  kenlm::PartReader parts(file.bytes());
  const auto header = kenlm::Header::read(parts);
  expect(std::ranges::equal(scores_of(scorer), scores_of(*kenlm::open_probing(header, parts))));
}

TEST(kenlm_tables_find_homes_by_the_remainder) {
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

TEST(kenlm_hashes_have_their_known_values) {
  std::string padded = "language-model";
  padded.resize(32);
  expect(kenlm::hash_padded_word({padded.data(), 14}) == 0xd9ac7c796508bef7);
  expect(kenlm::extend_key(kenlm::extend_key(5, 4), 3) == 0x97c01e511bee84be);
}

}  // namespace
}  // namespace hashgram
