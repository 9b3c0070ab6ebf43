#include "kenlm/header.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "platform/error.hpp"
#include "vocab/ids.hpp"

namespace hashgram::kenlm {
namespace {

// The format's name, followed by numbers that reveal a file of another byte order.
struct Signature {
  std::array<char, 56> text{"mmap lm http://kheafield.com/code format version 5\n"};
  std::array<float, 3> floats{0, 1, -0.5};
  std::array<std::uint32_t, 3> words{1, 0xFFFFFFFF, 0};
  std::uint64_t one = 1;

  bool operator==(const Signature&) const = default;
};
static_assert(sizeof(Signature) == 88);

struct Parameters {
  std::uint32_t order;  // one byte, and three of padding
  float multiplier;
  std::uint32_t structure;
  std::uint32_t has_word_list;  // likewise
  std::uint32_t structure_version;
};
static_assert(sizeof(Parameters) == 20);

}  // namespace

void require(bool condition, const char* part) {
  if (!condition) throw FormatError(std::string("the KenLM file's ") + part + " is damaged");
}

std::span<const std::byte> PartReader::take(std::uint64_t count, std::uint64_t size) {
  if (count > rest().size() / size)
    throw FormatError("the KenLM file is truncated, or its header is damaged");
  return file_.subspan(std::exchange(offset_, offset_ + count * size), count * size);
}

Header Header::read(PartReader& parts) {
  if (parts.take_value<Signature>() != Signature{}) {
    throw FormatError(
        "the KenLM file is unfinished, or is not format version 5 for a little-endian machine");
  }
  const auto stored = parts.take_value<Parameters>();
  const unsigned order = stored.order & 0xFF;
  require(order >= 2 && stored.structure <= static_cast<unsigned>(Structure::kQuantizedArrayTrie),
          "header");
  if (order > kMaxOrder)
    throw FormatError("the order is above the limit of " + std::to_string(kMaxOrder));
  Header header{static_cast<Structure>(stored.structure),
                stored.multiplier,
                (stored.has_word_list & 0xFF) != 0,
                {}};
  require(stored.structure_version == (header.is_probing() ? 0 : 1), "header");
  require(!header.is_probing() || (header.multiplier >= 1 && header.multiplier < 1e4), "header");
  while (header.counts.size() < order) {
    header.counts.push_back(parts.take_value<std::uint64_t>());
    require(header.counts.back() < std::uint64_t{1} << 48, "header");
  }
  require(header.counts[0] >= 1 && header.counts[0] < kMaxWords, "count of words");
  parts.take(4);
  return header;
}

Array<std::byte> Header::bytes() const {
  Array<std::byte> all;
  const auto put = [&](const auto& value) {
    const auto part = std::as_bytes(std::span(&value, 1));
    all.append(part.begin(), part.end());
  };
  put(Signature{});
  put(Parameters{order(), multiplier, static_cast<std::uint32_t>(structure),
                 static_cast<std::uint32_t>(has_word_list), 0});
  for (const std::uint64_t count : counts) put(count);
  put(std::uint32_t{0});
  return all;
}

std::uint64_t Header::buckets(unsigned order) const {
  const std::uint64_t count = counts[order - 1];
  return std::max(count + 1, static_cast<std::uint64_t>(multiplier * static_cast<float>(count)));
}

}  // namespace hashgram::kenlm
