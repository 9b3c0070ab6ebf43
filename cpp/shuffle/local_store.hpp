#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "shuffle/store.hpp"
#include "platform/file.hpp"

namespace hashgram {

// Keeps parcels in up to `memory` bytes, and the rest in unnamed files in `folder`.
class LocalStore final : public Store {
 public:
  explicit LocalStore(std::size_t memory = SIZE_MAX, std::string folder = ".")
      : memory_left_(memory), folder_(std::move(folder)) {}

  void post_bytes(Mailbox mailbox, Label label, std::span<const std::byte> bytes) override;
  void read_bytes(const Parcel& parcel, std::size_t offset, std::span<std::byte> bytes) override;
  std::vector<Parcel> parcels(Mailbox mailbox) override;
  void discard(Mailbox mailbox) override;

 private:
  // A topic's file, which is closed, and so freed, when its last parcel is discarded.
  struct Spill {
    std::unique_ptr<File> file;
    std::uint64_t size = 0;
    std::size_t parcels = 0;
  };

  // Spilled parcels grow in number with the square of the corpus. So past the first few, each is
  // noted only on disk, in front of its bytes, with the place of the mailbox's one before.
  static constexpr std::size_t kListedSpills = 16;
  struct Note {
    Label label;
    std::uint64_t size;
    std::uint64_t previous;
  };
  struct Contents {
    std::vector<Parcel> listed;
    std::size_t spilled = 0;  // listed or not
    std::uint64_t last_note = 0;
  };

  bool take_pages(Parcel& parcel);
  const File& take_extent(Topic topic, std::size_t lead, Parcel& parcel);

  std::mutex mutex_;
  std::map<Mailbox, Contents> mailboxes_;
  // Pages are reused from stage to stage: fresh memory costs more than copying into it does.
  std::vector<Pages> arenas_;
  std::vector<std::byte*> free_pages_;
  std::size_t memory_left_;
  std::string folder_;
  std::map<Topic, Spill> spills_;
};

}  // namespace hashgram
