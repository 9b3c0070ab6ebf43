#include "platform/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

namespace hashgram {

Pages::Pages(std::size_t size) {
  const bool huge = size >= kHugePage;
  std::size_t mapped = huge ? round_up(size, kHugePage) + kHugePage : size + 1;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_ = std::shared_ptr<void>(start, [mapped](void* address) { munmap(address, mapped); });
  if (huge) {
    std::align(kHugePage, size, start, mapped);
#ifdef MADV_HUGEPAGE
    madvise(start, round_up(size, kHugePage), MADV_HUGEPAGE);
#endif
  }
  bytes_ = {static_cast<std::byte*>(start), size};
}

void release_mapped_pages(std::span<const std::byte> bytes) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(bytes.data() - lead), bytes.size() + lead, MADV_DONTNEED);
}

}  // namespace hashgram
