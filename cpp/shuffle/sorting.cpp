#include "shuffle/sorting.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "platform/parallel.hpp"

namespace hashgram {
namespace {

// Joins two cells of a key, so that they are compared at once.
std::uint64_t cell_pair(const Token* key, unsigned at, unsigned length) {
  return std::uint64_t{key[at]} << 32 | (at + 1 < length ? key[at + 1] : 0);
}

// A radix sort that starts at the highest bit in which the keys differ.
class RowSorter {
 public:
  explicit RowSorter(const Rows& rows) : rows_(rows), items_(rows.size()), spare_(rows.size()) {
    for (std::uint32_t row = 0; row < items_.size(); ++row) items_[row].row = row;
    sort_from(items_, 0);
  }

  [[nodiscard]] Array<std::uint32_t> indices() const {
    Array<std::uint32_t> indices(items_.size());
    std::ranges::transform(items_, indices.begin(), &Item::row);
    return indices;
  }

 private:
  static constexpr std::size_t kFew = 24;
  static constexpr unsigned kMaxBits = 16;

  struct Item {
    std::uint64_t pair;
    std::uint32_t row;
  };

  // The items agree in all cells before `cell`.
  void sort_from(std::span<Item> items, unsigned cell) {
    for (Item& item : items)
      item.pair = cell_pair(rows_.tokens(item.row).data(), cell, rows_.length);
    sort_pairs(items);
    if (cell + 2 >= rows_.length) return;
    for (std::size_t first = 0, end = 0; first < items.size(); first = end) {
      while (end < items.size() && items[end].pair == items[first].pair) ++end;
      if (end - first > 1) sort_from(items.subspan(first, end - first), cell + 2);
    }
  }

  void sort_pairs(std::span<Item> items) {
    distribute(items);
    for (std::size_t i = 1; i < items.size(); ++i) {
      const Item item = items[i];
      std::size_t at = i;
      for (; at > 0 && items[at - 1].pair > item.pair; --at) items[at] = items[at - 1];
      items[at] = item;
    }
  }

  // Brings each item to within kFew places of where it belongs.
  void distribute(std::span<Item> items) {
    if (items.size() <= kFew) return;
    std::uint64_t least = UINT64_MAX;
    std::uint64_t most = 0;
    for (const Item& item : items) {
      least = std::min(least, item.pair);
      most = std::max(most, item.pair);
    }
    if (least == most) return;
    const unsigned bits = std::min<unsigned>(std::bit_width(items.size()), kMaxBits);
    const unsigned shift = std::max<unsigned>(std::bit_width(most - least), bits) - bits;
    Array<std::uint32_t> ends(((most - least) >> shift) + 2, 0);
    for (const Item& item : items) ++ends[((item.pair - least) >> shift) + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (const Item& item : items) spare_[ends[(item.pair - least) >> shift]++] = item;
    std::copy_n(spare_.begin(), items.size(), items.begin());
    for (std::uint32_t first = 0; const std::uint32_t end : ends) {
      if (end - first > kFew) distribute(items.subspan(first, end - first));
      first = end;
    }
  }

  Rows rows_;
  Array<Item> items_;
  Array<Item> spare_;
};

}  // namespace

KeyRanges::KeyRanges(Array<Token> starts, unsigned length)
    : length_(length), starts_(std::move(starts)), heads_(std::bit_ceil(size()), UINT64_MAX) {
  for (std::size_t range = 1; range < size(); ++range)
    heads_[range] = cell_pair(start(range).data(), 0, length);
}

KeyRanges KeyRanges::from_sample(const Rows& sample) {
  const Array<std::uint32_t> sorted = sort_rows(sample);
  Array<Token> starts;
  for (std::size_t i = kSamples; i < sorted.size(); i += kSamples)
    starts.append(sample.tokens(sorted[i]).begin(), sample.tokens(sorted[i]).end());
  return {std::move(starts), sample.length};
}

void KeyRanges::send(std::span<const Token> cells, unsigned width,
                     const RowWriter<NoPayload>& writer) const {
  constexpr std::size_t kRun = 256;
  constexpr std::size_t kTogether = 8;
  std::array<std::uint64_t, kRun> keys{};
  std::array<std::uint32_t, kRun> ranges;
  const std::uint64_t* heads = heads_.data();
  for (std::size_t first = 0; first < cells.size(); first += kRun * width) {
    const Token* rows = &cells[first];
    const std::size_t count = std::min(kRun, (cells.size() - first) / width);
    for (std::size_t i = 0; i < count; ++i) keys[i] = cell_pair(rows + i * width, 0, length_);
    // Several searches take each step together, so that none waits for its own last step.
    for (std::size_t i = 0; i < count; i += kTogether) {
      std::array<std::size_t, kTogether> found{};
      for (std::size_t step = heads_.size() / 2; step > 0; step /= 2) {
#pragma GCC unroll 8
        for (std::size_t k = 0; k < kTogether; ++k)
          found[k] += step & (static_cast<std::size_t>(keys[i + k] < heads[found[k] + step]) - 1);
      }
      std::ranges::copy(found, &ranges[i]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::span key(rows + i * width, length_);
      std::uint32_t range = ranges[i];
      while (length_ > 2 && range > 0 && heads[range] == keys[i] &&
             std::ranges::lexicographical_compare(key, start(range)))
        --range;
      writer.copy(range, key.data());
    }
  }
}

// Small partitions are worked on in the processor's cache, but too many make the chunks small.
std::size_t partition_rows(std::uint64_t rows, std::size_t bytes, const Allowance& allowance) {
  constexpr std::uint64_t kCached = 1 << 15;
  constexpr std::uint64_t kPreferredPartitions = 500;
  const std::uint64_t most = std::max(allowance.thread_bytes / 2 / bytes, KeyRanges::kSamples);
  return std::min(std::max(kCached, rows / kPreferredPartitions), most);
}

void run_senders(
    Store& store, std::size_t partitions, std::uint64_t cells, const Allowance& allowance,
    std::size_t tasks,
    const std::function<void(std::size_t task, unsigned worker, ShuffleBuffer&)>& task) {
  constexpr std::uint64_t kChunkBytes = 48 << 10;
  const std::size_t capacity = std::min<std::uint64_t>(
      {partitions * kChunkBytes, allowance.thread_bytes / 3, cells * kCellBytes + kChunkBytes});
  std::vector<ShuffleBuffer> buffers;
  while (buffers.size() < std::min<std::size_t>(allowance.threads, tasks))
    buffers.emplace_back(store, partitions, capacity);
  const auto threads = static_cast<unsigned>(std::max<std::size_t>(buffers.size(), 1));
  parallel_for(tasks, threads,
               [&](std::size_t index, unsigned worker) { task(index, worker, buffers[worker]); });
  parallel_for(buffers.size(), threads, [&](std::size_t worker) { buffers[worker].flush(); });
}

void load_rows(Store& store, PartitionId partition, Array<Token>& cells) {
  const std::vector<Chunk> chunks = store.chunks(partition);
  std::size_t size = 0;
  for (const Chunk& chunk : chunks) size += chunk.size;
  cells.clear();
  resize_rows(cells, size / kCellBytes, 1);
  const auto bytes = std::as_writable_bytes(std::span(cells));
  for (std::size_t at = 0; const Chunk& chunk : chunks)
    store.read_bytes(chunk, 0, bytes.subspan(std::exchange(at, at + chunk.size), chunk.size));
}

Array<std::uint32_t> sort_rows(const Rows& rows) { return RowSorter(rows).indices(); }

}  // namespace hashgram
