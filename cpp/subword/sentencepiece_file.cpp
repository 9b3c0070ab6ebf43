#include "subword/sentencepiece_file.hpp"

#include <stdexcept>

#include "platform/memory.hpp"

namespace hashgram {
namespace {

std::string_view take_bytes(std::string_view& message, std::uint64_t size) {
  if (size > message.size()) throw std::invalid_argument("the file is cut short");
  return std::exchange(message, message.substr(size)).substr(0, size);
}

std::uint64_t take_varint(std::string_view& message) {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const char byte = take_bytes(message, 1)[0];
    if (shift < 64) value |= static_cast<std::uint64_t>(byte & 0x7F) << shift;
    if ((byte & 0x80) == 0) return value;
  }
}

// Calls visit(field, number, bytes) for each field. Which of the two it has depends on its type.
template <class Visit>
void read_fields(std::string_view message, const Visit& visit) {
  constexpr std::uint64_t kVarint = 0, kEightBytes = 1, kWithLength = 2, kFourBytes = 5;
  while (!message.empty()) {
    const std::uint64_t key = take_varint(message), type = key & 7;
    if (type == kVarint) {
      visit(key >> 3, take_varint(message), std::string_view{});
    } else if (type == kWithLength) {
      const std::uint64_t size = take_varint(message);
      visit(key >> 3, 0, take_bytes(message, size));
    } else if (type == kFourBytes || type == kEightBytes) {
      visit(key >> 3, 0, take_bytes(message, type == kFourBytes ? 4 : 8));
    } else {
      throw std::invalid_argument("the file is not a protocol buffer");
    }
  }
}

}  // namespace

SentencePieceFile::SentencePieceFile(std::string_view bytes) {
  const auto of_piece = [&](std::uint64_t field, std::uint64_t number, std::string_view value) {
    if (field == 1) pieces.back().text = value;
    if (field == 2 && value.size() == 4) pieces.back().score = load_unaligned<float>(value.data());
    if (field == 3) pieces.back().type = static_cast<Type>(number);
  };
  const auto of_trainer = [&](std::uint64_t field, std::uint64_t number, std::string_view) {
    if (field == 3) algorithm = static_cast<Algorithm>(number);
    if (field == 24) treat_whitespace_as_suffix = number != 0;
    if (field == 35) byte_fallback = number != 0;
  };
  const auto of_normalizer = [&](std::uint64_t field, std::uint64_t number,
                                 std::string_view value) {
    if (field == 2) precompiled_charsmap = value;
    if (field == 3) add_dummy_prefix = number != 0;
    if (field == 4) remove_extra_whitespaces = number != 0;
    if (field == 5) escape_whitespaces = number != 0;
  };
  read_fields(bytes, [&](std::uint64_t field, std::uint64_t, std::string_view message) {
    if (field == 1) pieces.emplace_back(), read_fields(message, of_piece);
    if (field == 2) read_fields(message, of_trainer);
    if (field == 3) read_fields(message, of_normalizer);
  });
}

}  // namespace hashgram
