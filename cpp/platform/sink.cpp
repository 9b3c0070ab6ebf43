#include "platform/sink.hpp"

#include <algorithm>

namespace hashgram {

void MemorySink::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  std::ranges::copy(bytes, pages_.bytes().subspan(offset).begin());
}

void FileSink::write_now(std::uint64_t position, std::span<const std::byte> bytes) const {
  // If the bytes lie in a mapped file and a page of it faults during the write, Linux caches the
  // new file in small pages, which are slower to query.
  for (std::size_t at = 0; at < bytes.size(); at += 4096) fetch(&bytes[at]);
  file_.write(position, bytes);
  file_.start_writeback(position, bytes.size());
}

void FileSink::gather(std::uint64_t position, std::span<const std::byte> bytes) {
  const std::uint64_t first = position / kHugePage * kHugePage;
  std::unique_lock lock(mutex_);
  Block& block = blocks_[first];
  block.bytes.resize(kHugePage);
  std::byte* at = &block.bytes[position - first];
  lock.unlock();
  std::ranges::copy(bytes, at);
  lock.lock();
  block.filled.emplace_back(at, bytes.size());
  if ((block.size += bytes.size()) < kHugePage) return;
  const auto complete = blocks_.extract(first);
  lock.unlock();
  write_now(first, complete.mapped().bytes);
}

void FileSink::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  for (std::uint64_t position = start_ + offset; !bytes.empty();) {
    const auto part =
        bytes.first(std::min<std::size_t>(bytes.size(), kHugePage - position % kHugePage));
    part.size() == kHugePage ? write_now(position, part) : gather(position, part);
    position += part.size();
    bytes = bytes.subspan(part.size());
  }
}

void FileSink::flush() {
  flush_whole_pages([this](std::uint64_t offset, std::span<const std::byte> bytes) {
    write_now(start_ + offset, bytes);
  });
}

void FileSink::flush_whole_pages(const Edge& edge) {
  const std::scoped_lock lock(mutex_);
  for (auto& [first, block] : blocks_) {
    auto& filled = block.filled;
    std::ranges::sort(filled, {}, [](const auto part) { return part.data(); });
    for (std::size_t i = 0; i < filled.size();) {
      std::span<const std::byte> run = filled[i];
      for (++i; i < filled.size() && filled[i].data() == run.data() + run.size(); ++i)
        run = {run.data(), run.size() + filled[i].size()};
      const std::uint64_t begin = first + (run.data() - block.bytes.data());
      const std::size_t lead =
          std::min<std::size_t>(round_up(begin, kLargestPage) - begin, run.size());
      const std::size_t whole = (run.size() - lead) / kLargestPage * kLargestPage;
      if (lead > 0) edge(begin - start_, run.first(lead));
      if (whole > 0) write_now(begin + lead, run.subspan(lead, whole));
      if (lead + whole < run.size()) edge(begin + lead + whole - start_, run.subspan(lead + whole));
    }
  }
  blocks_.clear();
}

}  // namespace hashgram
