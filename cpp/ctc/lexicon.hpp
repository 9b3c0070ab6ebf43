#pragma once

#include "ctc/trie.hpp"
#include "vocab/ids.hpp"

namespace hashgram::ctc {

// The words of a language model that the labels can spell.
class Lexicon {
 public:
  // Line i of `lines` spells the word ids[i]. Empty lines are skipped. `listed` tells which lines
  // count as known words, and is empty if all do.
  Lexicon(const Speller& speller, std::string_view lines, std::span<const WordId> ids,
          std::span<const std::uint8_t> listed);

  [[nodiscard]] const Trie& trie() const { return trie_; }
  // The number of lines that the labels can spell.
  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] WordId word_at(Trie::Node node) const {
    return trie_.value(node) == Trie::kNoValue ? kUnknown : trie_.value(node) & ~kUnlisted;
  }
  [[nodiscard]] bool is_known_word(Trie::Node node) const { return trie_.value(node) < kUnlisted; }
  [[nodiscard]] bool begins_known_word(Trie::Node node) const {
    return begins_listed_.empty() ? node != Trie::kNowhere : begins_listed_[node] != 0;
  }

 private:
  static constexpr std::uint32_t kUnlisted = 1U << 31;

  Trie trie_;
  Array<std::uint8_t> begins_listed_;  // by node, unless every word is listed
  std::size_t size_ = 0;
};

}  // namespace hashgram::ctc
