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

// Reserves enough whole cache lines for `bytes` at the end of `size`, and returns their offset.
constexpr std::size_t append_lines(std::size_t& size, std::size_t bytes) {
  return std::exchange(size, size + round_up(bytes, kCacheLine));
}

template <class T>
T load_unaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Reads up to 56 bits, starting at bit `at`. Eight bytes must be readable from there.
inline std::uint64_t read_bits(const std::byte* bytes, std::uint64_t at, unsigned width) {
  return load_unaligned<std::uint64_t>(bytes + at / 8) >> at % 8 & ~(~std::uint64_t{0} << width);
}

// Whether a prefetched line is likely to be needed again before the caches would drop it.
enum class Reuse : std::uint8_t { kLikely, kNone };

template <Reuse Hint = Reuse::kLikely>
void prefetch(const void* address) {
  __builtin_prefetch(address, 0, Hint == Reuse::kLikely ? 3 : 0);
  asm volatile("");  // without this, GCC removes calls to a function that only prefetches
}

// Brings a line into the cache with a real load that nothing waits for. The processor may drop a
// prefetch, but never a load.
inline void fetch(const std::byte* address) {
  [[maybe_unused]] const std::byte value = *static_cast<const volatile std::byte*>(address);
}

// Zeroed memory that comes straight from the system. It asks for huge pages, because they double
// the rate of random reads. Copies share the same memory.
class Pages {
 public:
  Pages() = default;
  explicit Pages(std::size_t size);
  // Stands for a mapped file instead, whose bytes can only be read.
  Pages(const std::shared_ptr<const void>& file, std::size_t size);
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] bool is_file() const { return is_file_; }

 private:
  std::shared_ptr<void> mapping_;
  std::span<std::byte> bytes_;
  bool is_file_ = false;
};

// A fixed number of zeroed items, for arrays that are large and read at random.
template <class T>
class PagedArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  PagedArray() = default;
  explicit PagedArray(std::size_t size) : pages_(size * sizeof(T)) {}

  [[nodiscard]] std::size_t size() const { return pages_.bytes().size() / sizeof(T); }
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(pages_.bytes().data()); }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size(); }
  T& operator[](std::size_t i) const { return data()[i]; }

 private:
  Pages pages_;
};

}  // namespace hashgram
