#include "vocab/word_map.hpp"

#include <array>

namespace hashgram {

WordId WordMap::find_word_or_marker(std::string_view word) const {
  if (word.empty() || word.size() > kMaxWordBytes) return kUnknown;
  thread_local Array<char> padded;
  word.copy(padded.room_for(word.size() + 16), word.size());
  const std::array<std::uint32_t, 2> edges{0, static_cast<std::uint32_t>(word.size())};
  WordId id = kUnknown;
  find({padded.data(), edges.data(), 1}, &id);
  return id;
}

WordId WordMap::find_word(std::string_view word) const {
  const WordId id = find_word_or_marker(word);
  return id < size() ? id : kUnknown;
}

}  // namespace hashgram
