#include "platform/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

namespace hashgram {
namespace {

int open_descriptor(const std::string& path, File::Mode mode) {
  if (mode == File::Mode::kRead) return open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (mode == File::Mode::kWrite) return open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  std::string name = path + "/hashgram-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(name.c_str());
  return descriptor;
}

}  // namespace

File::File(std::string path, Mode mode)
    : path_(std::move(path)), descriptor_(open_descriptor(path_, mode)) {
  if (descriptor_ < 0) fail("open");
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail("close");
}

void File::fail(const char* action) const {
  throw std::filesystem::filesystem_error(action, path_, {errno, std::generic_category()});
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail("stat");
  return static_cast<std::uint64_t>(status.st_size);
}

void File::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done == 0) errno = EIO;
    if (done <= 0) fail("read");
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void File::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done =
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail("write");
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void start_writeback([[maybe_unused]] int descriptor, [[maybe_unused]] std::uint64_t offset,
                     [[maybe_unused]] std::size_t size) {
#ifdef __linux__
  sync_file_range(descriptor, static_cast<off_t>(offset), static_cast<off_t>(size),
                  SYNC_FILE_RANGE_WRITE);
#endif
}

}  // namespace hashgram
