#ifndef _WIN32

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "platform/system.hpp"

namespace hashgram::system {
namespace {

constexpr std::size_t kLargestTransfer = 1 << 30;  // macOS refuses 2 GiB

template <class Call>
auto checked(const Call& call) {
  for (;;) {
    if (const auto result = call(); result >= 0) return result;
    if (errno != EINTR) throw std::system_error(errno, std::generic_category());
  }
}

int descriptor(Handle file) { return static_cast<int>(file); }

}  // namespace

Handle open(const std::string& path, OpenMode mode) {
  return checked([&] {
    if (mode == OpenMode::kRead) return ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (mode == OpenMode::kWrite) return ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    std::string name = path + "/hashgram-XXXXXX";
    const int made = mkostemp(name.data(), O_CLOEXEC);
    if (made >= 0) unlink(name.c_str());
    return made;
  });
}

void close(Handle file) {
  if (::close(descriptor(file)) != 0) throw std::system_error(errno, std::generic_category());
}

std::uint64_t size(Handle file) {
  struct stat status{};
  checked([&] { return fstat(descriptor(file), &status); });
  return static_cast<std::uint64_t>(status.st_size);
}

std::size_t read(Handle file, std::uint64_t offset, std::span<std::byte> bytes) {
  const std::size_t size = std::min(bytes.size(), kLargestTransfer);
  return checked(
      [&] { return pread(descriptor(file), bytes.data(), size, static_cast<off_t>(offset)); });
}

std::size_t write(Handle file, std::uint64_t offset, std::span<const std::byte> bytes) {
  const std::size_t size = std::min(bytes.size(), kLargestTransfer);
  return checked(
      [&] { return pwrite(descriptor(file), bytes.data(), size, static_cast<off_t>(offset)); });
}

void start_writeback([[maybe_unused]] Handle file, [[maybe_unused]] std::uint64_t offset,
                     [[maybe_unused]] std::size_t size) {
#ifdef __linux__
  sync_file_range(descriptor(file), static_cast<off_t>(offset), static_cast<off_t>(size),
                  SYNC_FILE_RANGE_WRITE);
#endif
}

std::shared_ptr<const void> map(Handle file, std::size_t size) {
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor(file), 0);
  if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category());
  return {start, [size](void* address) { munmap(address, size); }};
}

void release_mapped_pages(std::span<const std::byte> bytes) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(bytes.data() - lead), bytes.size() + lead, MADV_DONTNEED);
}

std::shared_ptr<void> allocate(std::size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return {start, [size](void* address) { munmap(address, size); }};
}

void ask_for_huge_pages([[maybe_unused]] std::span<std::byte> bytes) {
#ifdef MADV_HUGEPAGE
  madvise(bytes.data(), bytes.size(), MADV_HUGEPAGE);
#endif
}

}  // namespace hashgram::system

#endif
