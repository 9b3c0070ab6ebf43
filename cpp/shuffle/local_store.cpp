#include "shuffle/local_store.hpp"

#include <algorithm>
#include <cstring>

namespace hashgram {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kFirstArena = 256 << 10;
constexpr std::size_t kArena = 8 * kHugePage;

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

const File& LocalStore::take_extent(std::uint32_t channel, std::size_t lead, Chunk& chunk) {
  Spill& spill = spills_[channel];
  if (!spill.file) spill.file = std::make_unique<File>(folder_, File::Mode::kScratch);
  chunk.file = channel;
  chunk.offset = std::exchange(spill.size, spill.size + lead + chunk.size) + lead;
  ++spill.chunks;
  return *spill.file;
}

void LocalStore::write_bytes(PartitionId partition, Label label, std::span<const std::byte> bytes) {
  Chunk chunk{label, 0, 0, bytes.size(), {}};
  std::unique_lock lock(mutex_);
  Contents& contents = partitions_[partition];
  const bool spills = !take_pages(chunk);
  const bool noted = spills && ++contents.spilled > kListedSpills;
  const File* file =
      spills ? &take_extent(partition.channel, noted ? sizeof(Note) : 0, chunk) : nullptr;
  const Note note{label, chunk.size, contents.last_note};
  if (noted) {
    contents.last_note = chunk.offset - sizeof note;
  } else {
    contents.listed.push_back(chunk);
  }
  lock.unlock();

  if (noted) file->write(chunk.offset - sizeof note, std::as_bytes(std::span(&note, 1)));
  if (spills) file->write(chunk.offset, bytes);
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
  auto [all, spilled, at] = found->second;
  const File* file = spilled > 0 ? spills_.at(partition.channel).file.get() : nullptr;
  lock.unlock();

  for (; spilled > kListedSpills; --spilled) {
    Note note{};
    file->read(at, std::as_writable_bytes(std::span(&note, 1)));
    all.push_back({note.label, partition.channel, at + sizeof note, note.size, {}});
    at = note.previous;
  }
  std::ranges::stable_sort(all, {}, [](const Chunk& chunk) { return chunk.label.sequence; });
  return std::move(all);
}

void LocalStore::discard(PartitionId partition) {
  std::unique_ptr<File> emptied;  // closed after the lock is released, since that is slow
  const std::scoped_lock lock(mutex_);
  const auto entry = partitions_.extract(partition);
  if (entry.empty()) return;
  for (const Chunk& chunk : entry.mapped().listed)
    free_pages_.insert(free_pages_.end(), chunk.pages.rbegin(), chunk.pages.rend());
  Spill& spill = spills_[partition.channel];
  if ((spill.chunks -= entry.mapped().spilled) > 0) return;
  spill.size = 0;
  emptied = std::move(spill.file);
}

}  // namespace hashgram
