#include "platform/memory.hpp"

#include "platform/system.hpp"

namespace hashgram {

Pages::Pages(std::size_t size) {
  const bool huge = size >= kHugePage;
  std::size_t mapped = huge ? round_up(size, kHugePage) + kHugePage : size + 1;
  mapping_ = system::allocate(mapped);
  void* start = mapping_.get();
  if (huge) {
    std::align(kHugePage, size, start, mapped);
    system::ask_for_huge_pages({static_cast<std::byte*>(start), round_up(size, kHugePage)});
  }
  bytes_ = {static_cast<std::byte*>(start), size};
}

Pages::Pages(const std::shared_ptr<const void>& file, std::size_t size)
    : mapping_(std::const_pointer_cast<void>(file)),
      bytes_(static_cast<std::byte*>(mapping_.get()), size),
      is_file_(true) {}

}  // namespace hashgram
