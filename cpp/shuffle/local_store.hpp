#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "platform/file.hpp"
#include "shuffle/store.hpp"

namespace hashgram {

// Keeps chunks in up to `memory` bytes, and the rest in unnamed files in `folder`.
class LocalStore final : public Store {
 public:
  explicit LocalStore(std::size_t memory = SIZE_MAX, std::string folder = ".")
      : memory_left_(memory), folder_(std::move(folder)) {}

  void write_bytes(PartitionId partition, Label label, std::span<const std::byte> bytes) override;
  void read_bytes(const Chunk& chunk, std::size_t offset, std::span<std::byte> bytes) override;
  std::vector<Chunk> chunks(PartitionId partition) override;
  void discard(PartitionId partition) override;

 private:
  // A channel's file, which is closed, and so freed, when its last chunk is discarded.
  struct Spill {
    std::unique_ptr<File> file;
    std::uint64_t size = 0;
    std::size_t chunks = 0;
  };

  // Spilled chunks grow in number with the square of the corpus. So past the first few, each is
  // noted only on disk, in front of its bytes, with the place of the partition's one before.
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
  // Pages are reused from stage to stage: fresh memory costs more than copying into it does.
  std::vector<Pages> arenas_;
  std::vector<std::byte*> free_pages_;
  std::size_t memory_left_;
  std::string folder_;
  std::map<std::uint32_t, Spill> spills_;
};

}  // namespace hashgram
