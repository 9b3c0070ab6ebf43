#pragma once

#include <optional>

#include "ctc/trie.hpp"
#include "vocab/ids.hpp"

namespace hashgram::ctc {

// Words by their spellings. An open lexicon tells the search which of a language model's words the
// labels have spelled. A closed one also rules out all other words, and says how each is written.
class Lexicon {
 public:
  // A word with one of its spellings.
  using Entry = std::uint32_t;
  static constexpr Entry kNoEntry = Trie::kNoValue;

  // Line i of `spellings` spells the model's word ids[i], and is skipped if it is empty. `known`
  // tells which lines count as known words, and is empty if all but <unk> do. `written` has a line
  // for each entry of a closed lexicon.
  Lexicon(const Speller& speller, std::string_view spellings, std::span<const WordId> ids,
          std::span<const std::uint8_t> known, std::optional<std::string_view> written);

  [[nodiscard]] const Trie& trie() const { return trie_; }
  [[nodiscard]] bool is_closed() const { return is_closed_; }
  // The number of lines that the labels can spell.
  [[nodiscard]] std::size_t size() const { return size_; }

  // An open lexicon has one entry for every spelling, which may be that of <unk>. A closed one has
  // any number.
  [[nodiscard]] Entry first_entry(Trie::Node node) const {
    return std::min(trie_.value(node), otherwise_);
  }
  [[nodiscard]] Entry next_homophone(Entry entry) const {
    return is_closed_ ? words_[entry].next_homophone : kNoEntry;
  }

  [[nodiscard]] WordId id(Entry entry) const { return ids_[entry] & ~kCountsAsUnknown; }
  [[nodiscard]] bool is_known(Entry entry) const { return ids_[entry] < kCountsAsUnknown; }
  [[nodiscard]] bool begins_known_word(Trie::Node node) const {
    return begins_known_.empty() ? node != Trie::kNowhere : begins_known_[node] != 0;
  }

  // The rest is for a closed lexicon. A word's hash is the same for all its spellings.
  [[nodiscard]] std::uint64_t hash(Entry entry) const { return words_[entry].hash; }
  [[nodiscard]] std::string_view text(Entry entry) const {
    return {written_.data() + words_[entry].begin, words_[entry].length};
  }
  [[nodiscard]] const Speller& text_speller() const { return text_speller_; }

 private:
  static constexpr std::uint32_t kCountsAsUnknown = 1U << 31;

  struct Word {
    std::uint64_t hash;
    std::size_t begin;
    std::uint32_t length;
    Entry next_homophone;
  };

  void read_written(std::string_view codes, std::span<const Trie::Key> keys);
  void mark_known_beginnings();

  Trie trie_;
  std::size_t size_ = 0;
  bool is_closed_;
  Entry otherwise_;
  Array<std::uint32_t> ids_;
  Array<std::uint8_t> begins_known_;  // by node, if some words count as unknown
  std::string written_;
  Speller text_speller_;
  Array<Word> words_;
};

}  // namespace hashgram::ctc
