// Everything that the core needs from an operating system. system_posix.cpp and system_windows.cpp
// implement it. Paths are encoded as by Python's os.fsencode. Failures throw std::system_error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace hashgram::system {

using Handle = std::intptr_t;

enum class OpenMode : std::uint8_t {
  kRead,
  kWrite,    // created if need be, never truncated
  kScratch,  // the path is a folder; the file cannot outlive the process
};

Handle open(const std::string& path, OpenMode mode);
void close(Handle file);
std::uint64_t size(Handle file);
// These give the number of bytes moved, which is 0 only at the end of the file.
std::size_t read(Handle file, std::uint64_t offset, std::span<std::byte> bytes);
std::size_t write(Handle file, std::uint64_t offset, std::span<const std::byte> bytes);

// Starts sending written bytes to the disk without waiting, so that the final sync has little left
// to do. A `size` of 0 means everything from `offset` on. It does nothing on systems that have no
// such call.
void start_writeback(Handle file, std::uint64_t offset, std::size_t size);

// Maps a file for reading. The mapping stays valid after the file is closed. `size` must not be 0.
std::shared_ptr<const void> map(Handle file, std::size_t size);
// Takes the pages of a mapped file out of the process's resident memory, until they are next read.
void release_mapped_pages(std::span<const std::byte> bytes);

// Returns zeroed pages, or throws std::bad_alloc.
std::shared_ptr<void> allocate(std::size_t size);
void ask_for_huge_pages(std::span<std::byte> bytes);

}  // namespace hashgram::system
