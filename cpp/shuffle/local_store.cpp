#include "shuffle/local_store.hpp"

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

const File& LocalStore::take_extent(Topic topic, std::size_t lead, Parcel& parcel) {
  Spill& spill = spills_[topic];
  if (!spill.file) spill.file = std::make_unique<File>(folder_, File::Mode::kScratch);
  parcel.file = static_cast<std::uint32_t>(topic);
  parcel.offset = std::exchange(spill.size, spill.size + lead + parcel.size) + lead;
  ++spill.parcels;
  return *spill.file;
}

void LocalStore::post_bytes(Mailbox mailbox, Label label, std::span<const std::byte> bytes) {
  Parcel parcel{label, 0, 0, bytes.size(), {}};
  std::unique_lock lock(mutex_);
  Contents& contents = mailboxes_[mailbox];
  const bool spills = !take_pages(parcel);
  const bool noted = spills && ++contents.spilled > kListedSpills;
  const File* file =
      spills ? &take_extent(mailbox.topic, noted ? sizeof(Note) : 0, parcel) : nullptr;
  const Note note{label, parcel.size, contents.last_note};
  if (noted) {
    contents.last_note = parcel.offset - sizeof note;
  } else {
    contents.listed.push_back(parcel);
  }
  lock.unlock();

  if (noted) file->write(parcel.offset - sizeof note, std::as_bytes(std::span(&note, 1)));
  if (spills) file->write(parcel.offset, bytes);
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
  std::unique_lock lock(mutex_);
  const auto found = mailboxes_.find(mailbox);
  if (found == mailboxes_.end()) return {};
  auto [all, spilled, at] = found->second;
  const File* file = spilled > 0 ? spills_.at(mailbox.topic).file.get() : nullptr;
  lock.unlock();

  for (; spilled > kListedSpills; --spilled) {
    Note note{};
    file->read(at, std::as_writable_bytes(std::span(&note, 1)));
    all.push_back(
        {note.label, static_cast<std::uint32_t>(mailbox.topic), at + sizeof note, note.size, {}});
    at = note.previous;
  }
  std::ranges::stable_sort(all, {}, [](const Parcel& parcel) { return parcel.label.sequence; });
  return std::move(all);
}

void LocalStore::discard(Mailbox mailbox) {
  std::unique_ptr<File> emptied;  // closed after the lock is released, since that is slow
  const std::scoped_lock lock(mutex_);
  const auto entry = mailboxes_.extract(mailbox);
  if (entry.empty()) return;
  for (const Parcel& parcel : entry.mapped().listed)
    free_pages_.insert(free_pages_.end(), parcel.pages.rbegin(), parcel.pages.rend());
  Spill& spill = spills_[mailbox.topic];
  if ((spill.parcels -= entry.mapped().spilled) > 0) return;
  spill.size = 0;
  emptied = std::move(spill.file);
}

}  // namespace hashgram
