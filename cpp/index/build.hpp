// Makes the image of a shard, from a corpus that has been read into a store and numbered.
#pragma once

#include <string>

#include "index/shard.hpp"
#include "shuffle/store.hpp"

namespace hashgram::index {

// The most memory that building a shard takes, for each token, line and document.
inline constexpr std::size_t kShardBuildingBytes = 15;

struct ShardImage {
  Pages memory;
  std::span<const std::byte> bytes;  // the start of that memory
};

// Notes how many of the sentences that a CorpusReader gets for a block are in each document.
void write_documents(Store& store, Sender block, std::string_view file,
                     std::span<const std::uint32_t> sentences);

struct BlockOfDocuments {
  std::string file;
  std::uint64_t documents;
  std::uint64_t size;  // its tokens, lines and documents together, at most
};
std::vector<BlockOfDocuments> list_blocks(Store& store);

// Builds the shard of the blocks [first, end), which are counted through all parts of the corpus.
ShardImage build_shard(Store& store, std::size_t first, std::size_t end, WordId words,
                       unsigned threads);

// Builds a shard whose documents are the lines of another's. The `feeds` are the tokens that stand
// for line feeds. The token `space`, unless it is kNoWord, is stripped from both ends of a line.
ShardImage shard_of_lines(const Shard& shard, std::span<const WordId> feeds, WordId space,
                          WordId words, unsigned threads);

}  // namespace hashgram::index
