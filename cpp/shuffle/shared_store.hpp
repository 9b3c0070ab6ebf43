#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "platform/file.hpp"
#include "shuffle/store.hpp"

namespace hashgram {

// A store in files that the machines of a cluster share. Each attempt at a task writes its own
// file, and other stores read that file only after accept(). So a lost or repeated task does no
// harm.
class SharedStore final : public Store {
 public:
  // `path` is this store's own file, which must be new.
  explicit SharedStore(std::string path) : paths_{std::move(path)} {}

  // Makes another store's committed chunks visible here.
  void accept(const std::string& path);
  // Makes everything written here ready for accept(), by listing its chunks in the file `path` +
  // ".index".
  void commit();

  void write_bytes(PartitionId partition, Label label, std::span<const std::byte> bytes) override;
  void read_bytes(const Chunk& chunk, std::size_t offset, std::span<std::byte> bytes) override;
  std::vector<Chunk> chunks(PartitionId partition) override;
  void discard(PartitionId /*partition*/) override {}  // a task may have to be run again

 private:
  struct Entry {
    PartitionId partition;
    Label label;
    std::uint64_t offset;
    std::uint64_t size;
  };

  // Indexes are mapped, so that a task reads only the entries of its own partitions.
  struct Index {
    std::shared_ptr<const void> mapping;
    std::span<const Entry> entries;  // by partition
  };

  void sort_own();

  std::mutex mutex_;
  std::vector<std::string> paths_;  // ours, then those accepted
  std::vector<Index> accepted_;
  Array<Entry> own_entries_;
  bool own_sorted_ = true;
  std::unique_ptr<File> own_;
  std::uint64_t own_size_ = 0;
  std::map<std::uint32_t, std::shared_ptr<File>> open_;
};

}  // namespace hashgram
