#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace hashgram {

// A file that threads read and write at offsets. Failures throw std::filesystem::filesystem_error.
class File {
 public:
  enum class Mode : std::uint8_t {
    kRead,
    kWrite,    // created if need be, never truncated
    kScratch,  // `path` is a folder; the file has no name, so it cannot outlive the process
  };

  File(std::string path, Mode mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] std::uint64_t size() const;
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  // A network file system may report a failed write only now.
  void close();
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  [[noreturn]] void fail(const char* action) const;

  std::string path_;
  int descriptor_;
};

// Sends written bytes (all from `offset` on, if `size` is 0) to the disk without waiting, so that
// the final sync has little left to do.
void start_writeback(int descriptor, std::uint64_t offset, std::size_t size);

}  // namespace hashgram
