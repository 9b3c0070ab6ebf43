#include "ctc/lexicon.hpp"

#include <stdexcept>

#include "text/lines.hpp"

namespace hashgram::ctc {

Lexicon::Lexicon(const Speller& speller, std::string_view lines, std::span<const WordId> ids,
                 std::span<const std::uint8_t> listed) {
  if (!listed.empty() && listed.size() != ids.size())
    throw std::invalid_argument("expected a flag for each word");
  std::string codes;
  Array<Trie::Key> keys;
  std::vector<std::string_view> words;
  split_lines(lines, words);
  for (std::size_t i = 0; i < std::min(words.size(), ids.size()); ++i) {
    const std::string_view word = words[i];
    const std::size_t begin = codes.size();
    if (!word.empty() && ids[i] != kUnknown && speller.spell(word, codes))
      keys.push_back(
          {begin, codes.size(), ids[i] | (listed.empty() || listed[i] != 0 ? 0 : kUnlisted)});
  }
  size_ = keys.size();
  trie_ = Trie(codes, std::move(keys));

  if (listed.empty()) return;
  begins_listed_.resize(trie_.size());
  for (Trie::Node node = trie_.size(); node-- > 0;) {
    begins_listed_[node] = static_cast<std::uint8_t>(is_known_word(node));
    for (Trie::Node child = trie_.first_child(node); child < trie_.end_of_children(node); ++child)
      begins_listed_[node] |= begins_listed_[child];
  }
}

}  // namespace hashgram::ctc
