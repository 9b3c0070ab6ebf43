// The index at the end of a SharedStore's file, which says where each partition's chunks are. It is
// a hash table, so finding a partition takes a few small reads however large the index is.
#pragma once

#include <map>
#include <vector>

#include "platform/file.hpp"
#include "shuffle/store.hpp"

namespace hashgram {

// A chunk of a SharedStore as plain data, which means the same on every machine.
struct ChunkRecord {
  Label label;
  std::uint64_t file;
  std::uint64_t offset;
  std::uint64_t size;

  static ChunkRecord of(const Chunk& chunk) {
    return {chunk.label, chunk.file, chunk.offset, chunk.size};
  }
  [[nodiscard]] Chunk chunk() const {
    return {label, static_cast<std::uint32_t>(file), offset, size, {}};
  }
};

inline constexpr std::uint64_t kPartitionHashes = std::uint64_t{1} << 32;

struct HashedPartition {
  explicit HashedPartition(PartitionId partition);
  auto operator<=>(const HashedPartition&) const = default;

  std::uint32_t hash;
  PartitionId partition;
};

// An index in memory.
using ChunkListing = std::map<HashedPartition, std::vector<ChunkRecord>>;

// Writes an index from `offset` on. It must be the last thing in the file.
void write_index(const ChunkListing& listing, const File& file, std::uint64_t offset);

// Appends to `listing` the chunks of the partitions whose hashes are in [begin, end).
void read_index(const File& file, std::uint64_t begin, std::uint64_t end, ChunkListing& listing);

}  // namespace hashgram
