#include "shuffle/shared_store.hpp"

#include <algorithm>
#include <stdexcept>

namespace hashgram {
namespace {

constexpr std::size_t kOpenFiles = 128;
// Few, aligned writes cost a file system much less than one for each chunk.
constexpr std::size_t kWriteSize = 512 << 10;

std::uint64_t first_hash_of(std::uint64_t part, std::uint64_t parts) {
  return (part * kPartitionHashes + parts - 1) / parts;
}

bool may_list(const Catalog& catalog, PartitionId partition) {
  const auto found = catalog.channels.find(partition.channel);
  return found != catalog.channels.end() && found->second.first <= partition.index &&
         partition.index <= found->second.second;
}

}  // namespace

void SharedStore::begin(std::uint32_t number, std::string path) {
  const std::scoped_lock lock(mutex_);
  own_ = std::make_unique<File>(path, File::Mode::kWrite);
  own_number_ = number;
  own_path_ = std::move(path);
  written_ = 0;
}

Catalog SharedStore::commit() {
  const std::scoped_lock lock(mutex_);
  write_pending();
  write_index(listing_, *own_, written_);
  std::exchange(own_, nullptr)->close();
  open_.erase(own_number_);

  Catalog catalog{own_number_, 1, 0, {}};
  for (const auto& [hashed, records] : std::exchange(listing_, {})) {
    const auto [channel, index] = hashed.partition;
    auto& [lowest, highest] = catalog.channels.try_emplace(channel, index, index).first->second;
    lowest = std::min(lowest, index);
    highest = std::max(highest, index);
    catalog.chunks += records.size();
  }
  return catalog;
}

void SharedStore::accept(Catalog catalog) {
  const std::scoped_lock lock(mutex_);
  accepted_.push_back(std::move(catalog));
}

void SharedStore::merge(const Catalog& catalog, std::uint32_t part, std::uint32_t parts) {
  const std::scoped_lock lock(mutex_);
  look_up(catalog, first_hash_of(part, parts), first_hash_of(part + 1, parts), listing_);
}

void SharedStore::write_pending() {
  if (!own_) throw std::logic_error("the shared store has no file to write to");
  own_->write(written_, pending_);
  written_ += pending_.size();
  pending_.clear();
}

std::shared_ptr<File> SharedStore::open(std::uint32_t number) {
  if (const auto found = open_.find(number); found != open_.end()) return found->second;
  // Shard after shard reads the same files in the same order, so the first ones are worth keeping.
  if (open_.size() == kOpenFiles) open_.erase(std::prev(open_.end()));
  const bool is_own = own_ && number == own_number_;
  const std::string path = is_own ? own_path_ : folder_ + "/" + std::to_string(number);
  return open_[number] = std::make_shared<File>(path, File::Mode::kRead);
}

void SharedStore::look_up(const Catalog& catalog, std::uint64_t begin, std::uint64_t end,
                          ChunkListing& found) {
  const std::uint64_t last = (end - 1) * catalog.files / kPartitionHashes;
  for (std::uint64_t part = begin * catalog.files / kPartitionHashes; part <= last; ++part)
    read_index(*open(catalog.first_file + part), begin, end, found);
}

void SharedStore::write_bytes(PartitionId partition, Label label,
                              std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  listing_[HashedPartition(partition)].push_back(
      {label, own_number_, written_ + pending_.size(), bytes.size()});
  pending_.reserve(kWriteSize);
  while (!bytes.empty()) {
    const std::size_t room = kWriteSize - (written_ + pending_.size()) % kWriteSize;
    const auto part = bytes.first(std::min(room, bytes.size()));
    pending_.append(part.begin(), part.end());
    if (part.size() == room) write_pending();
    bytes = bytes.subspan(part.size());
  }
}

void SharedStore::read_bytes(const Chunk& chunk, std::size_t offset, std::span<std::byte> bytes) {
  std::unique_lock lock(mutex_);
  if (own_ && chunk.file == own_number_ && chunk.offset + chunk.size > written_) write_pending();
  const std::shared_ptr<File> file = open(chunk.file);
  lock.unlock();
  file->read(chunk.offset + offset, bytes);
}

std::vector<Chunk> SharedStore::chunks(PartitionId partition) {
  const std::scoped_lock lock(mutex_);
  const HashedPartition hashed(partition);
  ChunkListing listed;
  for (const Catalog& catalog : accepted_) {
    if (may_list(catalog, partition))
      look_up(catalog, hashed.hash, std::uint64_t{hashed.hash} + 1, listed);
  }
  std::vector<Chunk> found;
  for (const ChunkListing* listing : {&listed, &listing_}) {
    if (const auto records = listing->find(hashed); records != listing->end())
      std::ranges::transform(records->second, std::back_inserter(found), &ChunkRecord::chunk);
  }
  std::ranges::stable_sort(found, {}, [](const Chunk& chunk) { return chunk.label.sequence; });
  return found;
}

void SharedStore::discard(PartitionId partition) {
  const std::scoped_lock lock(mutex_);
  listing_.erase(HashedPartition(partition));
}

}  // namespace hashgram
