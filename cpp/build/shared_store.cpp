#include "build/shared_store.hpp"

#include <algorithm>

namespace hashgram {
namespace {

constexpr std::size_t kOpenFiles = 128;

}  // namespace

void SharedStore::accept(const std::string& path) {
  const File index(path + ".index", File::Mode::kRead);
  Array<Entry> entries(index.size() / sizeof(Entry));
  index.read(0, std::as_writable_bytes(std::span(entries)));
  const std::scoped_lock lock(mutex_);
  paths_.push_back(path);
  entries_.push_back(std::move(entries));
}

void SharedStore::sort_own() {
  if (!std::exchange(own_sorted_, true)) std::ranges::stable_sort(entries_[0], {}, &Entry::mailbox);
}

void SharedStore::commit() {
  const std::scoped_lock lock(mutex_);
  sort_own();
  if (own_) own_->close();
  own_.reset();
  File index(paths_[0] + ".index", File::Mode::kWrite);
  index.write(0, std::as_bytes(std::span(entries_[0])));
  index.close();
}

void SharedStore::post_bytes(Mailbox mailbox, Label label, std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  if (!own_) own_ = std::make_unique<File>(paths_[0], File::Mode::kWrite);
  own_->write(own_size_, bytes);
  entries_[0].push_back(
      {mailbox, label, std::exchange(own_size_, own_size_ + bytes.size()), bytes.size()});
  own_sorted_ = false;
}

void SharedStore::read_bytes(const Parcel& parcel, std::size_t offset, std::span<std::byte> bytes) {
  std::unique_lock lock(mutex_);
  if (open_.size() > kOpenFiles) open_.clear();
  std::shared_ptr<File>& cached = open_[parcel.file];
  if (!cached) cached = std::make_shared<File>(paths_[parcel.file], File::Mode::kRead);
  const std::shared_ptr<File> file = cached;
  lock.unlock();
  file->read(parcel.offset + offset, bytes);
}

std::vector<Parcel> SharedStore::parcels(Mailbox mailbox) {
  const std::scoped_lock lock(mutex_);
  sort_own();
  std::vector<Parcel> found;
  for (std::uint32_t file = 0; file < entries_.size(); ++file) {
    const Array<Entry>& entries = entries_[file];
    const Entry* entry = std::ranges::lower_bound(entries, mailbox, {}, &Entry::mailbox);
    for (; entry != entries.end() && entry->mailbox == mailbox; ++entry)
      found.push_back({entry->label, file, entry->offset, entry->size, {}});
  }
  std::ranges::stable_sort(found, {}, [](const Parcel& parcel) { return parcel.label.sequence; });
  return found;
}

}  // namespace hashgram
