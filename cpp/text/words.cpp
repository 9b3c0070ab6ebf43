#include "text/words.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>

#include "platform/cpu.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kBlockBytes = 64;
constexpr std::size_t kPadding = 2 * kBlockBytes;

std::uint64_t form_feeds(const char* bytes) {
  std::uint64_t mask = 0;
  for (std::size_t i = 0; i < kBlockBytes; ++i)
    mask |= static_cast<std::uint64_t>(bytes[i] == '\v' || bytes[i] == '\f') << i;
  return mask;
}

}  // namespace

std::size_t WordSplitter::append(std::string_view text) {
  if (text.size() > kMaxWordBytes) throw std::invalid_argument("a word is longer than 1 GiB");
  char* at = text_.room_for(size_ + text.size() + 1 + kPadding) + size_;
  text.copy(at, text.size());
  at[text.size()] = ' ';
  return size_ += text.size() + 1;
}

Words WordSplitter::split() {
  std::memset(text_.room_for(size_ + kPadding) + size_, ' ', kPadding);
  const std::size_t block_count = size_ / kBlockBytes + 1;
  Block* blocks = blocks_.room_for(block_count);
  const char* text = text_.data();
  std::size_t total = 0;
  unsigned char all_bits = 0;

  dispatch([&](auto simd) {
    unsigned char bits_seen = 0;
    unsigned char nearest_form_feed = 2;
    for (std::size_t i = 0; i < block_count * kBlockBytes; ++i) {
      bits_seen |= static_cast<unsigned char>(text[i]);
      nearest_form_feed = std::min(nearest_form_feed, static_cast<unsigned char>(text[i] - '\v'));
    }
    all_bits = bits_seen;
    const bool keeps_some = separators_ == Separators::kWithoutFormFeeds && nearest_form_feed < 2;

    std::uint64_t after_space = 1;
    for (std::size_t i = 0; i < block_count; ++i) {
      std::uint64_t spaces = simd.whitespace(text + i * kBlockBytes);
      if (keeps_some) [[unlikely]]
        spaces &= ~form_feeds(text + i * kBlockBytes);
      blocks[i] = {spaces ^ (spaces << 1 | after_space), total};
      total += std::popcount(blocks[i].edges);
      after_space = spaces >> 63;
    }

    std::uint32_t* edges = edges_.room_for(total + kBlockBytes);
    for (std::size_t i = 0; i < block_count; ++i) {
      const std::uint64_t bits = blocks[i].edges;
#pragma GCC unroll 8
      for (unsigned at = 0; at < kBlockBytes; at += kGroup)
        edges += simd.list_bits(bits >> at & 0xFF, static_cast<std::uint32_t>(i * kBlockBytes + at),
                                edges);
    }
  });
  return {text, edges_.data(), total / 2, all_bits < 0x80};
}

}  // namespace hashgram
