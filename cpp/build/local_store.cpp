#include "build/local_store.hpp"

#include <algorithm>
#include <cstring>

namespace hashgram {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kFirstArena = 256 << 10;
constexpr std::size_t kArena = 8 * kHugePage;

}  // namespace

bool LocalStore::take_pages(Parcel& parcel) {
  const std::size_t count = round_up(parcel.size, kPage) / kPage;
  while (free_pages_.size() < count) {
    const std::size_t size =
        std::min(arenas_.empty() ? kFirstArena : kArena, memory_left_ / kPage * kPage);
    if (size == 0) return false;
    std::byte* arena = arenas_.emplace_back(size).bytes().data();
    memory_left_ -= size;
    for (std::size_t end = size; end > 0; end -= kPage) free_pages_.push_back(arena + end - kPage);
  }
  parcel.pages.assign(free_pages_.rbegin(),
                      free_pages_.rbegin() + static_cast<std::ptrdiff_t>(count));
  free_pages_.resize(free_pages_.size() - count);
  return true;
}

const File& LocalStore::take_extent(Topic topic, Parcel& parcel) {
  Spill& spill = spills_[topic];
  if (!spill.file) spill.file = std::make_unique<File>(folder_, File::Mode::kScratch);
  parcel.file = static_cast<std::uint32_t>(topic);
  parcel.offset = std::exchange(spill.size, spill.size + parcel.size);
  ++spill.parcels;
  return *spill.file;
}

void LocalStore::post_bytes(Mailbox mailbox, Label label, std::span<const std::byte> bytes) {
  Parcel parcel{label, 0, 0, bytes.size(), {}};
  std::unique_lock lock(mutex_);
  const File* file = take_pages(parcel) ? nullptr : &take_extent(mailbox.topic, parcel);
  mailboxes_[mailbox].push_back(parcel);
  lock.unlock();

  if (file != nullptr) file->write(parcel.offset, bytes);
  for (std::byte* page : parcel.pages) {
    const std::size_t size = std::min(kPage, bytes.size());
    std::memcpy(page, bytes.data(), size);
    bytes = bytes.subspan(size);
  }
}

void LocalStore::read_bytes(const Parcel& parcel, std::size_t offset, std::span<std::byte> bytes) {
  if (parcel.pages.empty() && !bytes.empty()) {
    std::unique_lock lock(mutex_);
    const File& file = *spills_.at(static_cast<Topic>(parcel.file)).file;
    lock.unlock();
    file.read(parcel.offset + offset, bytes);
    return;
  }
  while (!bytes.empty()) {
    const std::size_t size = std::min(kPage - offset % kPage, bytes.size());
    std::memcpy(bytes.data(), parcel.pages[offset / kPage] + offset % kPage, size);
    bytes = bytes.subspan(size);
    offset += size;
  }
}

std::vector<Parcel> LocalStore::parcels(Mailbox mailbox) {
  const std::scoped_lock lock(mutex_);
  const auto found = mailboxes_.find(mailbox);
  if (found == mailboxes_.end()) return {};
  std::ranges::stable_sort(found->second, {}, [](const Parcel& p) { return p.label.sequence; });
  return found->second;
}

void LocalStore::discard(Mailbox mailbox) {
  std::unique_ptr<File> emptied;  // closed after the lock is released, since that is slow
  const std::scoped_lock lock(mutex_);
  const auto entry = mailboxes_.extract(mailbox);
  if (entry.empty()) return;
  for (const Parcel& parcel : entry.mapped()) {
    free_pages_.insert(free_pages_.end(), parcel.pages.rbegin(), parcel.pages.rend());
    if (!parcel.pages.empty() || parcel.size == 0) continue;
    Spill& spill = spills_.at(mailbox.topic);
    if (--spill.parcels > 0) continue;
    spill.size = 0;
    emptied = std::move(spill.file);
  }
}

}  // namespace hashgram
