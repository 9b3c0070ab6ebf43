#include <random>

#include "stages/shard_trie.hpp"
#include "support.hpp"

namespace hashgram {
namespace {

// With so many keys, some share all 32 bits of their hash.
TEST(keys_with_equal_hashes_are_told_apart) {
  std::mt19937 random(3);
  std::vector<NgramKey> keys(400'000);
  for (std::uint32_t i = 0; i < keys.size(); ++i) keys[i] = {static_cast<WordId>(random()), i};
  Interner interner;
  std::vector<std::uint32_t> ids(keys.size());
  for (int pass = 0; pass < 2; ++pass) {
    for (std::size_t i = 0; i < keys.size(); i += 1000) interner.intern({&keys[i], 1000}, &ids[i]);
    expect(interner.size() == keys.size());
    for (std::uint32_t i = 0; i < keys.size(); ++i) expect(ids[i] == i);
  }
}

}  // namespace
}  // namespace hashgram
