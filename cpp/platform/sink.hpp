// Destinations for a model's bytes, in memory or in a file.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "platform/file.hpp"
#include "platform/memory.hpp"

namespace hashgram {

// The largest page that the machines of a cluster may have. A network file system's client writes
// whole pages, so two machines that write into one page can erase each other's bytes.
inline constexpr std::size_t kLargestPage = 64 << 10;

// A sink accepts each byte of an image once, in any order and from any thread.
class Sink {
 public:
  using Edge = std::function<void(std::uint64_t offset, std::span<const std::byte> bytes)>;

  virtual ~Sink() = default;
  virtual void write(std::uint64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void flush() {}
  // Flushes a file that other machines write to as well. Bytes that do not fill a page of
  // kLargestPage are not written, but passed to `edge`.
  virtual void flush_whole_pages(const Edge& /*edge*/) {}
};

class MemorySink final : public Sink {
 public:
  explicit MemorySink(std::size_t size) : pages_(size) {}
  void write(std::uint64_t offset, std::span<const std::byte> bytes) override;
  [[nodiscard]] const Pages& pages() const { return pages_; }

 private:
  Pages pages_;
};

// Collects writes into whole, aligned huge pages. Linux then caches the file in huge pages, and can
// map it in huge pages too.
class FileSink final : public Sink {
 public:
  // The image starts at byte `start` of the file.
  FileSink(std::string path, std::uint64_t start)
      : file_(std::move(path), File::Mode::kWrite), start_(start) {}
  void write(std::uint64_t offset, std::span<const std::byte> bytes) override;
  void flush() override;
  void flush_whole_pages(const Edge& edge) override;
  void close() {
    flush();
    file_.close();
  }

 private:
  struct Block {
    Array<std::byte> bytes;
    std::vector<std::span<const std::byte>> filled;
    std::size_t size = 0;
  };

  void write_now(std::uint64_t position, std::span<const std::byte> bytes) const;
  void gather(std::uint64_t position, std::span<const std::byte> bytes);

  File file_;
  std::uint64_t start_;
  std::mutex mutex_;
  std::map<std::uint64_t, Block> blocks_;  // partly filled, by position in the file
};

}  // namespace hashgram
