#include "ctc/trie.hpp"

#include <algorithm>
#include <array>

#include "platform/parallel.hpp"
#include "text/utf8.hpp"

namespace hashgram::ctc {

Speller::Speller(std::string_view text) : ranks_(128) {
  std::uint32_t count = ranks_[' '] = 1;
  while (!text.empty()) {
    const auto [bytes, character] = first_utf8_character(text);
    text.remove_prefix(bytes);
    ranks_.resize(std::max<std::size_t>(ranks_.size(), character + 1));
    if (ranks_[character] == 0) ranks_[character] = ++count;
  }
  while ((count - 1) >> 6 * width_ != 0) ++width_;
}

bool Speller::spell(std::string_view text, std::string& codes) const {
  const std::size_t before = codes.size();
  while (!text.empty()) {
    const auto [bytes, character] = first_utf8_character(text);
    if (character >= ranks_.size() || ranks_[character] == 0) {
      codes.resize(before);
      return false;
    }
    for (unsigned i = 0; i < width_; ++i)
      codes.push_back(static_cast<char>((ranks_[character] - 1) >> 6 * i & 63));
    text.remove_prefix(bytes);
  }
  return true;
}

// A radix sort from the first code on. It goes depth first, so the nodes of a word lie close
// together.
Trie::Trie(std::string_view codes, Array<Key> keys) : cells_(2, Cell{}) {
  struct Group {
    Node node;
    std::size_t first;
    std::size_t end;
  };
  Array<Group> groups{{kRoot, 0, keys.size()}};
  Array<Key> unsorted(keys.size());
  std::array<std::size_t, 64> counts{};
  for (std::size_t done = 1; !groups.empty(); ++done) {
    if (done % 65536 == 0) poll_interrupt();
    const Group group = groups.back();
    groups.resize(groups.size() - 1);
    Cell cell{.first_child = size()};
    std::size_t longer = 0;
    for (const Key key : std::span(keys.data() + group.first, keys.data() + group.end)) {
      if (key.begin == key.end) {
        cell.value = std::min(cell.value, key.value);
        continue;
      }
      const auto code = static_cast<unsigned char>(codes[key.begin]);
      counts[code] = (cell.children >> code & 1) != 0 ? counts[code] + 1 : 1;
      cell.children |= std::uint64_t{1} << code;
      unsorted[longer++] = key;
    }
    cells_[group.node] = cell;

    std::size_t first = group.first;
    for (std::uint64_t left = cell.children; left != 0;) {
      const int code = 63 - std::countl_zero(left);
      left ^= std::uint64_t{1} << code;
      groups.push_back({size(), first, first + counts[code]});
      cells_.push_back({});
      first += std::exchange(counts[code], first);
    }
    for (const Key key : std::span(unsorted.data(), longer))
      keys[counts[static_cast<unsigned char>(codes[key.begin])]++] = {key.begin + 1, key.end,
                                                                      key.value};
  }
}

}  // namespace hashgram::ctc
