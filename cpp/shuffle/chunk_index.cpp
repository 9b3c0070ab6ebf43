#include "shuffle/chunk_index.hpp"

#include <algorithm>

namespace hashgram {
namespace {

// An index is these three arrays, each in the order of the hashes, and then an IndexTrailer:
//   a ChunkRecord for each chunk;
//   a ListedPartition for each partition, plus one;
//   for each bucket of hashes, plus one, the number of partitions that come before it.
struct ListedPartition {
  PartitionId partition;
  std::uint64_t first_record;
};

struct IndexTrailer {
  std::uint64_t records_offset;
  std::uint64_t partitions_offset;
  std::uint64_t buckets_offset;
  std::uint64_t buckets;
  std::uint64_t lowest_hash;
  std::uint64_t bucket_width;

  [[nodiscard]] std::uint64_t bucket_of(std::uint64_t hash) const {
    return std::min((std::max(hash, lowest_hash) - lowest_hash) / bucket_width, buckets);
  }
};

template <class T>
Array<T> read_items(const File& file, std::uint64_t offset, std::uint64_t begin,
                    std::uint64_t end) {
  Array<T> items(end - begin);
  file.read(offset + begin * sizeof(T), std::as_writable_bytes(std::span(items)));
  return items;
}

}  // namespace

// Fibonacci hashing spreads a channel's consecutive partitions evenly.
HashedPartition::HashedPartition(PartitionId partition)
    : hash(static_cast<std::uint32_t>(
          (std::uint64_t{partition.channel} << 32 | partition.index) * 0x9E3779B97F4A7C15 >> 32)),
      partition(partition) {}

void write_index(const ChunkListing& listing, const File& file, std::uint64_t offset) {
  IndexTrailer trailer{.records_offset = offset,
                       .partitions_offset = 0,
                       .buckets_offset = 0,
                       .buckets = listing.size(),
                       .lowest_hash = 0,
                       .bucket_width = 1};
  if (!listing.empty()) {
    trailer.lowest_hash = listing.begin()->first.hash;
    trailer.bucket_width += (listing.rbegin()->first.hash - trailer.lowest_hash) / trailer.buckets;
  }
  Array<ChunkRecord> records;
  Array<ListedPartition> partitions;
  Array<std::uint64_t> buckets;
  for (const auto& [hashed, chunks] : listing) {
    buckets.resize(trailer.bucket_of(hashed.hash) + 1, partitions.size());
    partitions.push_back({hashed.partition, records.size()});
    records.append(chunks.begin(), chunks.end());
  }
  buckets.resize(trailer.buckets + 1, partitions.size());
  partitions.push_back({{}, records.size()});

  const auto append = [&](auto items) {
    file.write(offset, std::as_bytes(items));
    return offset += items.size_bytes();
  };
  trailer.partitions_offset = append(std::span(records));
  trailer.buckets_offset = append(std::span(partitions));
  append(std::span(buckets));
  append(std::span(&trailer, 1));
}

void read_index(const File& file, std::uint64_t begin, std::uint64_t end, ChunkListing& listing) {
  const IndexTrailer trailer =
      read_items<IndexTrailer>(file, file.size() - sizeof(IndexTrailer), 0, 1)[0];
  const auto buckets =
      read_items<std::uint64_t>(file, trailer.buckets_offset, trailer.bucket_of(begin),
                                std::min(trailer.bucket_of(end - 1) + 1, trailer.buckets) + 1);
  const auto partitions =
      read_items<ListedPartition>(file, trailer.partitions_offset, buckets[0], buckets.back() + 1);
  const auto first_from = [&](std::uint64_t hash) {
    return std::partition_point(partitions.begin(), partitions.end() - 1, [&](const auto& listed) {
      return HashedPartition(listed.partition).hash < hash;
    });
  };
  const ListedPartition* first = first_from(begin);
  const ListedPartition* last = first_from(end);
  const auto records = read_items<ChunkRecord>(file, trailer.records_offset, first->first_record,
                                               last->first_record);
  for (const ChunkRecord* next = records.begin(); first != last; ++first) {
    std::vector<ChunkRecord>& chunks = listing[HashedPartition(first->partition)];
    const std::size_t count = first[1].first_record - first[0].first_record;
    chunks.insert(chunks.end(), next, next + count);
    next += count;
  }
}

}  // namespace hashgram
