#include "platform/checksum.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "platform/memory.hpp"

namespace hashgram {
namespace {

constexpr std::uint64_t kWeylStep = 0x9E3779B97F4A7C15;

// The finalizer of Steele, Lea and Flood's SplitMix64.
constexpr std::uint64_t split_mix(std::uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

std::uint64_t hash_line(std::uint64_t number, const std::byte* line) {
  static constexpr auto kKeys = [] {
    std::array<std::uint64_t, 8> keys{};
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = split_mix((i + 1) * kWeylStep);
    return keys;
  }();
  const auto keyed = [&](std::size_t i) {
    return load_unaligned<std::uint64_t>(line + 8 * i) ^ kKeys[i];
  };
  std::uint64_t sum = number * kWeylStep;
  for (std::size_t i = 0; i < kKeys.size(); i += 2) {
    const __uint128_t product = __uint128_t{keyed(i)} * keyed(i + 1);
    sum += static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  }
  return split_mix(sum);
}

}  // namespace

std::vector<std::uint64_t> block_checksums(std::uint64_t offset, std::span<const std::byte> bytes) {
  if (offset % kCacheLine != 0) throw std::invalid_argument("a checksum must start on a line");
  std::vector<std::uint64_t> sums;
  while (!bytes.empty()) {
    const std::size_t size =
        std::min<std::size_t>(bytes.size(), kChecksumBlock - offset % kChecksumBlock);
    std::uint64_t sum = 0;
    std::size_t at = 0;
    for (; at + kCacheLine <= size; at += kCacheLine)
      sum += hash_line((offset + at) / kCacheLine, &bytes[at]);
    if (at < size) {
      std::array<std::byte, kCacheLine> last{};
      std::ranges::copy(bytes.subspan(at), last.begin());
      sum += hash_line((offset + at) / kCacheLine, last.data());
    }
    sums.push_back(sum);
    offset += size;
    bytes = bytes.subspan(size);
  }
  return sums;
}

}  // namespace hashgram
