#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "platform/file.hpp"
#include "shuffle/store.hpp"

namespace hashgram {

// A store for one process. It keeps chunks in up to `memory` bytes, and spills the rest to unnamed
// files in `folder`.
class LocalStore final : public Store {
 public:
  explicit LocalStore(std::size_t memory = SIZE_MAX, std::string folder = ".")
      : memory_left_(memory), folder_(std::move(folder)) {}

  void write_bytes(PartitionId partition, Label label, std::span<const std::byte> bytes) override;
  void read_bytes(const Chunk& chunk, std::size_t offset, std::span<std::byte> bytes) override;
  std::vector<Chunk> chunks(PartitionId partition) override;
  void discard(PartitionId partition) override;

 private:
  // Each channel spills to its own file. The file is closed when its last chunk is discarded, which
  // frees the disk space.
  struct Spill {
    std::unique_ptr<File> file;
    std::uint64_t size = 0;
    std::size_t chunks = 0;
  };

  // The number of spilled chunks grows with the square of the corpus, so only the first few of each
  // partition are listed in memory. Each later one is preceded on disk by a note, which links to
  // the partition's previous note.
  static constexpr std::size_t kListedSpills = 16;
  struct Note {
    Label label;
    std::uint64_t size;
    std::uint64_t previous;
  };
  struct Contents {
    std::vector<Chunk> listed;
    std::size_t spilled = 0;  // listed or not
    std::uint64_t last_note = 0;
  };

  bool take_pages(Chunk& chunk);
  const File& take_extent(std::uint32_t channel, std::size_t lead, Chunk& chunk);

  std::mutex mutex_;
  std::map<PartitionId, Contents> partitions_;
  // Pages are reused from stage to stage, because getting fresh memory costs more than copying into
  // it.
  std::vector<Pages> arenas_;
  std::vector<std::byte*> free_pages_;
  std::size_t memory_left_;
  std::string folder_;
  std::map<std::uint32_t, Spill> spills_;
};

}  // namespace hashgram
