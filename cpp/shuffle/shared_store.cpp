#include "shuffle/shared_store.hpp"

#include <algorithm>

namespace hashgram {
namespace {

constexpr std::size_t kOpenFiles = 128;

}  // namespace

void SharedStore::accept(const std::string& path) {
  const File index(path + ".index", File::Mode::kRead);
  const std::shared_ptr<const void> mapping = index.map();
  const std::scoped_lock lock(mutex_);
  paths_.push_back(path);
  accepted_.push_back(
      {mapping, {static_cast<const Entry*>(mapping.get()), index.size() / sizeof(Entry)}});
}

void SharedStore::sort_own() {
  if (!std::exchange(own_sorted_, true))
    std::ranges::stable_sort(own_entries_, {}, &Entry::partition);
}

void SharedStore::commit() {
  const std::scoped_lock lock(mutex_);
  sort_own();
  if (own_) own_->close();
  own_.reset();
  File index(paths_[0] + ".index", File::Mode::kWrite);
  index.write(0, std::as_bytes(std::span(own_entries_)));
  index.close();
}

void SharedStore::write_bytes(PartitionId partition, Label label,
                              std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  if (!own_) own_ = std::make_unique<File>(paths_[0], File::Mode::kWrite);
  own_->write(own_size_, bytes);
  own_entries_.push_back(
      {partition, label, std::exchange(own_size_, own_size_ + bytes.size()), bytes.size()});
  own_sorted_ = false;
}

void SharedStore::read_bytes(const Chunk& chunk, std::size_t offset, std::span<std::byte> bytes) {
  std::unique_lock lock(mutex_);
  if (open_.size() > kOpenFiles) open_.clear();
  std::shared_ptr<File>& cached = open_[chunk.file];
  if (!cached) cached = std::make_shared<File>(paths_[chunk.file], File::Mode::kRead);
  const std::shared_ptr<File> file = cached;
  lock.unlock();
  file->read(chunk.offset + offset, bytes);
}

std::vector<Chunk> SharedStore::chunks(PartitionId partition) {
  const std::scoped_lock lock(mutex_);
  sort_own();
  std::vector<Chunk> found;
  for (std::uint32_t file = 0; file < paths_.size(); ++file) {
    const std::span<const Entry> entries = file == 0 ? own_entries_ : accepted_[file - 1].entries;
    auto entry = std::ranges::lower_bound(entries, partition, {}, &Entry::partition);
    for (; entry != entries.end() && entry->partition == partition; ++entry)
      found.push_back({entry->label, file, entry->offset, entry->size, {}});
  }
  std::ranges::stable_sort(found, {}, [](const Chunk& chunk) { return chunk.label.sequence; });
  return found;
}

}  // namespace hashgram
