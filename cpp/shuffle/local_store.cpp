#include "shuffle/local_store.hpp"

#include <algorithm>
#include <cstring>

namespace hashgram {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kFirstArena = 256 << 10;
constexpr std::size_t kArena = 8 * kHugePage;
// Tasks take partitions in order. So when one is discarded, a later one is asked of the disk.
constexpr std::uint32_t kPartitionsAhead = 24;
constexpr std::uint64_t kMostReadAhead = 64 << 20;  // of one partition

}  // namespace

bool LocalStore::take_pages(Chunk& chunk) {
  const std::size_t count = round_up(chunk.size, kPage) / kPage;
  while (free_pages_.size() < count) {
    const std::size_t size =
        std::min(arenas_.empty() ? kFirstArena : kArena, memory_left_ / kPage * kPage);
    if (size == 0) return false;
    std::byte* arena = arenas_.emplace_back(size).bytes().data();
    memory_left_ -= size;
    for (std::size_t end = size; end > 0; end -= kPage) free_pages_.push_back(arena + end - kPage);
  }
  chunk.pages.assign(free_pages_.rbegin(),
                     free_pages_.rbegin() + static_cast<std::ptrdiff_t>(count));
  free_pages_.resize(free_pages_.size() - count);
  return true;
}

void LocalStore::spill(std::unique_lock<std::mutex>& lock, PartitionId partition, Label label,
                       std::span<const std::byte> bytes) {
  Spill& spill = spills_[partition.channel];
  if (!spill.file) spill.file = std::make_shared<File>(folder_, File::Mode::kScratch);
  const File& file = *spill.file;
  Contents& contents = partitions_[partition];
  const std::uint64_t offset = std::exchange(spill.size, spill.size + bytes.size());
  contents.notes.push_back({label, offset, bytes.size()});
  ++spill.chunks;
  ++contents.spilled;
  if (contents.notes.size() == kNotesPerBlock) {
    // This is written under the lock, since read_ahead() may follow the links at any time.
    NoteBlock block{{}, contents.last_block};
    std::ranges::copy(contents.notes, block.notes.begin());
    file.write(spill.size, std::as_bytes(std::span(&block, 1)));
    contents.last_block = std::exchange(spill.size, spill.size + sizeof block);
    contents.notes.clear();
  }
  lock.unlock();
  file.write(offset, bytes);
}

void LocalStore::write_bytes(PartitionId partition, Label label, std::span<const std::byte> bytes) {
  Chunk chunk{label, 0, 0, bytes.size(), {}};
  std::unique_lock lock(mutex_);
  if (!take_pages(chunk)) return spill(lock, partition, label, bytes);
  partitions_[partition].held.push_back(chunk);
  lock.unlock();

  for (std::byte* page : chunk.pages) {
    const std::size_t size = std::min(kPage, bytes.size());
    std::memcpy(page, bytes.data(), size);
    bytes = bytes.subspan(size);
  }
}

void LocalStore::read_bytes(const Chunk& chunk, std::size_t offset, std::span<std::byte> bytes) {
  if (chunk.pages.empty() && !bytes.empty()) {
    std::unique_lock lock(mutex_);
    const File& file = *spills_.at(chunk.file).file;
    lock.unlock();
    file.read(chunk.offset + offset, bytes);
    return;
  }
  while (!bytes.empty()) {
    const std::size_t size = std::min(kPage - offset % kPage, bytes.size());
    std::memcpy(bytes.data(), chunk.pages[offset / kPage] + offset % kPage, size);
    bytes = bytes.subspan(size);
    offset += size;
  }
}

std::vector<Chunk> LocalStore::chunks(PartitionId partition) {
  std::unique_lock lock(mutex_);
  const auto found = partitions_.find(partition);
  if (found == partitions_.end()) return {};
  Contents contents = found->second;
  const auto file = contents.spilled > 0 ? spills_.at(partition.channel).file : nullptr;
  lock.unlock();

  std::vector<Note>& notes = contents.notes;
  std::ranges::reverse(notes);
  for (std::uint64_t at = contents.last_block; notes.size() < contents.spilled;) {
    NoteBlock block{};
    file->read(at, std::as_writable_bytes(std::span(&block, 1)));
    notes.insert(notes.end(), block.notes.rbegin(), block.notes.rend());
    at = block.previous;
  }
  std::vector<Chunk> all = std::move(contents.held);
  for (auto note = notes.rbegin(); note != notes.rend(); ++note)
    all.push_back({note->label, partition.channel, note->offset, note->size, {}});
  std::ranges::stable_sort(all, {}, [](const Chunk& chunk) { return chunk.label.sequence; });
  return all;
}

// A partition's chunks lie all over its file, where the system's own read-ahead cannot find them.
void LocalStore::read_ahead(PartitionId partition) {
  std::unique_lock lock(mutex_);
  const auto file = spills_[partition.channel].file;
  lock.unlock();
  if (!file) return;
  std::uint64_t asked = 0;
  for (const Chunk& chunk : chunks(partition)) {
    if (!chunk.pages.empty() || chunk.size == 0) continue;
    if ((asked += chunk.size) > kMostReadAhead) break;
    file->start_reading(chunk.offset, chunk.size);
  }
}

void LocalStore::discard(PartitionId partition) {
  std::shared_ptr<File> emptied;  // closed after the lock is released, since that is slow
  std::unique_lock lock(mutex_);
  const auto entry = partitions_.extract(partition);
  if (entry.empty()) return;
  for (const Chunk& chunk : entry.mapped().held)
    free_pages_.insert(free_pages_.end(), chunk.pages.rbegin(), chunk.pages.rend());
  Spill& spill = spills_[partition.channel];
  if ((spill.chunks -= entry.mapped().spilled) == 0) {
    spill.size = 0;
    emptied = std::move(spill.file);
    return;
  }
  lock.unlock();
  read_ahead({partition.channel, partition.index + kPartitionsAhead});
}

}  // namespace hashgram
