// Tasks hand data to each other through a store, which keeps it in memory, on disk, or in a folder
// that a cluster shares. The tasks do not know which.
//
// Data travels on channels. A channel is divided into partitions, usually one for each shard, and a
// partition is a list of chunks. Each write adds one chunk.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "platform/memory.hpp"

namespace hashgram {

// Identifies the task that wrote a chunk, by its group and its number within that group.
struct Sender {
  Sender() = default;
  Sender(std::size_t group, std::size_t task)
      : group(static_cast<std::uint32_t>(group)), task(static_cast<std::uint32_t>(task)) {}
  auto operator<=>(const Sender&) const = default;

  std::uint32_t group = 0;
  std::uint32_t task = 0;
};

// The position of a chunk in its partition. Chunks are read in this order and not in the order of
// their arrival, so that results do not depend on timing.
struct Sequence {
  Sender sender;
  std::uint32_t chunk = 0;  // counts the sender's writes
  auto operator<=>(const Sequence&) const = default;
};

struct Label {
  Sequence sequence;
  std::uint32_t tag = 0;  // each channel gives this its own meaning
};

struct Chunk {
  Label label;
  std::uint32_t file = 0;  // with `offset` and `pages`, the store's record of where the bytes are
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  // in bytes
  std::vector<std::byte*> pages;
};

struct PartitionId {
  std::uint32_t channel;
  std::uint32_t index;
  auto operator<=>(const PartitionId&) const = default;
};

// A partition whose chunks are arrays of T.
template <class T>
struct Partition : PartitionId {};

// A channel that carries arrays of T, so that its writers and readers cannot disagree on the type.
// Channels that share a store need different ids.
template <class T>
struct Channel {
  std::uint32_t id;
  constexpr Partition<T> operator[](std::uint32_t index) const { return {{id, index}}; }
};

// Threads may share a store. A partition must not be read until all writing to it has ended.
class Store {
 public:
  virtual ~Store() = default;

  virtual void write_bytes(PartitionId partition, Label label,
                           std::span<const std::byte> bytes) = 0;
  virtual void read_bytes(const Chunk& chunk, std::size_t offset, std::span<std::byte> bytes) = 0;
  // Lists the chunks of a partition, in order of sequence.
  virtual std::vector<Chunk> chunks(PartitionId partition) = 0;
  // Tells the store that the partition will not be read again.
  virtual void discard(PartitionId partition) = 0;

  template <class T>
  void write(Partition<T> partition, std::type_identity_t<std::span<const T>> items,
             Label label = {}) {
    write_bytes(partition, label, std::as_bytes(items));
  }
  // Reads all the chunks of a partition into one array.
  template <class T>
  Array<T> read_all(Partition<T> partition) {
    Array<T> items;
    for (const Chunk& chunk : chunks(partition)) {
      const std::size_t before = items.size();
      items.resize(before + chunk.size / sizeof(T));
      read_bytes(chunk, 0, std::as_writable_bytes(std::span(items).subspan(before)));
    }
    return items;
  }
};

// The label for a task's only chunk in a partition that many tasks write to.
inline Label from_task(std::size_t task) { return {{Sender(0, task)}}; }

// Writes a series of chunks to a partition that has no other writer.
template <class T>
class ChunkWriter {
 public:
  ChunkWriter(Store& store, Partition<T> partition) : store_(&store), partition_(partition) {}
  void write(std::span<const T> items) {
    store_->write(partition_, items, {{Sender(), written_++}});
  }

 private:
  Store* store_;
  Partition<T> partition_;
  std::uint32_t written_ = 0;
};

// Reads the chunks of a partition one at a time.
template <class T>
class ChunkReader {
 public:
  ChunkReader(Store& store, Partition<T> partition)
      : store_(&store), chunks_(store.chunks(partition)) {}

  [[nodiscard]] bool done() const { return next_ == chunks_.size(); }
  Label read(Array<T>& items) {
    const Chunk& chunk = chunks_.at(next_++);
    items.resize(chunk.size / sizeof(T));
    store_->read_bytes(chunk, 0, std::as_writable_bytes(std::span(items)));
    return chunk.label;
  }
  Array<T> next() {
    Array<T> items;
    read(items);
    return items;
  }

 private:
  Store* store_;
  std::vector<Chunk> chunks_;
  std::size_t next_ = 0;
};

}  // namespace hashgram
