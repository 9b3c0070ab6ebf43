#pragma once

#include <system_error>

#include "platform/system.hpp"

namespace hashgram {

struct FileError : std::system_error {
  FileError(std::error_code code, std::string path)
      : std::system_error(code, path), path(std::move(path)) {}
  std::string path;
};

// A file that threads read and write at offsets. Failures throw FileError.
class File {
 public:
  using Mode = system::OpenMode;

  File(std::string path, Mode mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] std::uint64_t size() const;
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  void start_writeback(std::uint64_t offset, std::size_t size) const;
  // Maps the whole file for reading. Returns null if the file is empty.
  [[nodiscard]] std::shared_ptr<const void> map() const;
  // Writers must call this, because a network file system may report a failed write only on
  // closing.
  void close();

 private:
  template <class Call>
  auto naming_path(const Call& call) const;

  std::string path_;
  system::Handle handle_ = 0;
  bool open_ = false;
};

}  // namespace hashgram
