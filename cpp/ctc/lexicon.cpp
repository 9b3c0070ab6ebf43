#include "ctc/lexicon.hpp"

#include <stdexcept>

#include "text/lines.hpp"

namespace hashgram::ctc {

Lexicon::Lexicon(const Speller& speller, std::string_view spellings, std::span<const WordId> ids,
                 std::span<const std::uint8_t> known, std::optional<std::string_view> written)
    : is_closed_(written),
      otherwise_(written ? kNoEntry : static_cast<Entry>(ids.size())),
      written_(written.value_or("")),
      text_speller_(written_) {
  if (!known.empty() && known.size() != ids.size())
    throw std::invalid_argument("expected a flag for each word");
  std::string codes;
  Array<Trie::Key> keys;
  std::vector<std::string_view> lines;
  split_lines(spellings, lines);
  for (Entry i = 0; i < ids.size(); ++i) {
    const bool is_known = ids[i] != kUnknown && (known.empty() || known[i] != 0);
    ids_.push_back(ids[i] | (is_known ? 0 : kCountsAsUnknown));
    const std::size_t begin = codes.size();
    if (i < lines.size() && !lines[i].empty() && (is_closed_ || ids[i] != kUnknown) &&
        speller.spell(lines[i], codes))
      keys.push_back({begin, codes.size(), i});
  }
  size_ = keys.size();
  trie_ = Trie(codes, keys);
  if (is_closed_) {
    read_written(codes, keys);
  } else {
    ids_.push_back(kUnknown | kCountsAsUnknown);
    if (!known.empty()) mark_known_beginnings();
  }
}

void Lexicon::read_written(std::string_view codes, std::span<const Trie::Key> keys) {
  std::vector<std::string_view> lines;
  split_lines(written_, lines);
  if (lines.size() != ids_.size()) throw std::invalid_argument("expected a line for each word");
  for (const std::string_view line : lines) {
    words_.push_back({std::hash<std::string_view>{}(line) + id(static_cast<Entry>(words_.size())),
                      static_cast<std::size_t>(line.data() - written_.data()),
                      static_cast<std::uint32_t>(line.size()), kNoEntry});
  }
  // Homophones keep their order, so that the first wins a tie.
  for (std::size_t i = keys.size(); i-- > 0;) {
    const auto [begin, end, entry] = keys[i];
    const Entry first = first_entry(trie_.walk(Trie::kRoot, codes.substr(begin, end - begin)));
    if (entry != first)
      words_[entry].next_homophone = std::exchange(words_[first].next_homophone, entry);
  }
}

void Lexicon::mark_known_beginnings() {
  begins_known_.resize(trie_.size());
  for (Trie::Node node = trie_.size(); node-- > 0;) {
    begins_known_[node] = static_cast<std::uint8_t>(is_known(first_entry(node)));
    for (Trie::Node child = trie_.first_child(node); child < trie_.end_of_children(node); ++child)
      begins_known_[node] |= begins_known_[child];
  }
}

}  // namespace hashgram::ctc
