#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "shuffle/chunk_index.hpp"

namespace hashgram {

// Says which files have the index of some chunks. Its size does not depend on how many tasks wrote
// those chunks.
struct Catalog {
  // The files are numbered consecutively, and divide the partitions' hashes equally.
  std::uint32_t first_file = 0;
  std::uint32_t files = 0;
  std::uint64_t chunks = 0;
  // For each channel that has chunks, its lowest and its highest partition.
  std::map<std::uint32_t, std::pair<std::uint32_t, std::uint32_t>> channels;
};

// A store in numbered files, in a folder that the machines of a cluster share. Each attempt at a
// task writes a file of its own, and the driver gives one attempt's file its number as its name. So
// a lost or repeated task does no harm.
class SharedStore final : public Store {
 public:
  explicit SharedStore(std::string folder) : folder_(std::move(folder)) {}

  // Starts the file with this number, at a new, temporary path. It must come before any writing.
  void begin(std::uint32_t number, std::string path);
  // Ends that file with its index. Its chunks are then invisible until the catalog is accepted.
  Catalog commit();
  void accept(Catalog catalog);
  // Adds to the current file's index one of `parts` equal parts of a catalog. The files that get
  // all the parts of several catalogs are one catalog, which can take their place.
  void merge(const Catalog& catalog, std::uint32_t part, std::uint32_t parts);

  void write_bytes(PartitionId partition, Label label, std::span<const std::byte> bytes) override;
  void read_bytes(const Chunk& chunk, std::size_t offset, std::span<std::byte> bytes) override;
  std::vector<Chunk> chunks(PartitionId partition) override;
  // Only the current file forgets the partition, since a task may have to be run again.
  void discard(PartitionId partition) override;

 private:
  // The mutex must be held for these.
  void write_pending();
  std::shared_ptr<File> open(std::uint32_t number);
  void look_up(const Catalog& catalog, std::uint64_t begin, std::uint64_t end, ChunkListing& found);

  std::mutex mutex_;
  std::string folder_;
  std::vector<Catalog> accepted_;
  std::map<std::uint32_t, std::shared_ptr<File>> open_;

  std::uint32_t own_number_ = 0;
  std::string own_path_;
  std::unique_ptr<File> own_;
  std::uint64_t written_ = 0;
  Array<std::byte> pending_;  // what follows the written bytes
  ChunkListing listing_;
};

}  // namespace hashgram
