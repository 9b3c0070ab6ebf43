#pragma once

#include <array>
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
    std::shared_ptr<File> file;
    std::uint64_t size = 0;
    std::size_t chunks = 0;
  };

  // The number of spilled chunks grows with the square of the corpus, so only the notes on the last
  // few of each partition stay in memory. The others are spilled too, in linked blocks.
  static constexpr std::size_t kNotesPerBlock = 32;
  struct Note {
    Label label;
    std::uint64_t offset;
    std::uint64_t size;
  };
  struct NoteBlock {
    std::array<Note, kNotesPerBlock> notes;
    std::uint64_t previous;
  };
  struct Contents {
    std::vector<Chunk> held;
    std::vector<Note> notes;
    std::size_t spilled = 0;
    std::uint64_t last_block = 0;
  };

  bool take_pages(Chunk& chunk);
  void spill(std::unique_lock<std::mutex>& lock, PartitionId partition, Label label,
             std::span<const std::byte> bytes);
  void read_ahead(PartitionId partition);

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
