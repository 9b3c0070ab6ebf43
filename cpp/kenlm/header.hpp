// What KenLM's binary layouts have in common. Their parts are not aligned, and have no checksum.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "platform/memory.hpp"

namespace hashgram::kenlm {

enum class Structure : std::uint8_t {
  kProbing,
  kRestProbing,
  kTrie,
  kQuantizedTrie,
  kArrayTrie,
  kQuantizedArrayTrie
};

// Hands out a file's parts in order. Throws FormatError where the file is too short.
class PartReader {
 public:
  explicit PartReader(std::span<const std::byte> file) : file_(file) {}

  std::span<const std::byte> take(std::uint64_t count, std::uint64_t size = 1);
  template <class T>
  T take_value() {
    return load_unaligned<T>(take(sizeof(T)).data());
  }
  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] std::span<const std::byte> rest() const { return file_.subspan(offset_); }

 private:
  std::span<const std::byte> file_;
  std::size_t offset_ = 0;
};

struct Header {
  Structure structure = Structure::kProbing;
  float multiplier = 1.5;
  bool has_word_list = true;
  std::vector<std::uint64_t> counts;

  static Header read(PartReader& parts);
  [[nodiscard]] Array<std::byte> bytes() const;

  [[nodiscard]] unsigned order() const { return static_cast<unsigned>(counts.size()); }
  [[nodiscard]] bool is_probing() const { return structure <= Structure::kRestProbing; }
  // Returns the size of an order's probing table. For order 1, that is the vocabulary's table.
  [[nodiscard]] std::uint64_t buckets(unsigned order) const;
};

void require(bool condition, const char* part);

}  // namespace hashgram::kenlm
