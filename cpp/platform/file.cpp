#include "platform/file.hpp"

namespace hashgram {

template <class Call>
auto File::naming_path(const Call& call) const {
  try {
    return call();
  } catch (const std::system_error& error) {
    throw FileError(error.code(), path_);
  }
}

File::File(std::string path, Mode mode) : path_(std::move(path)) {
  handle_ = naming_path([&] { return system::open(path_, mode); });
  open_ = true;
}

File::~File() {
  try {
    if (open_) system::close(handle_);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): writers call close()
  }
}

void File::close() {
  open_ = false;
  naming_path([&] { system::close(handle_); });
}

std::uint64_t File::size() const {
  return naming_path([&] { return system::size(handle_); });
}

void File::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const std::size_t done = naming_path([&] { return system::read(handle_, offset, bytes); });
    if (done == 0) throw FileError(std::make_error_code(std::errc::io_error), path_);
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void File::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const std::size_t done = naming_path([&] { return system::write(handle_, offset, bytes); });
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void File::start_writeback(std::uint64_t offset, std::size_t size) const {
  system::start_writeback(handle_, offset, size);
}

std::shared_ptr<const void> File::map() const {
  const std::uint64_t bytes = size();
  return bytes == 0 ? nullptr : naming_path([&] { return system::map(handle_, bytes); });
}

}  // namespace hashgram
