#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "platform/array.hpp"

namespace hashgram {

inline constexpr std::size_t kCacheLine = 64;
inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

template <class T>
T load_unaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // or GCC drops a function that only prefetches, as having no effect
}

// Zeroed memory straight from the system, in huge pages where it gives them: they double the rate
// of random reads.
class Pages {
 public:
  Pages() = default;
  explicit Pages(std::size_t size);
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::shared_ptr<void> mapping_;
  std::span<std::byte> bytes_;
};

// Takes the pages of a mapped file out of the process's resident memory, until they are next read.
void release_mapped_pages(std::span<const std::byte> bytes);

}  // namespace hashgram
