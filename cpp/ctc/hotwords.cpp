#include "ctc/hotwords.hpp"

#include <algorithm>

#include "platform/parallel.hpp"
#include "text/lines.hpp"

namespace hashgram::ctc {

Hotwords::Hotwords(const Speller& speller, std::string_view lines, std::span<const double> weights)
    : space_(speller.codes_per_character(), 0) {
  std::string codes;
  Array<Trie::Key> keys;
  std::vector<std::string_view> phrases;
  split_lines(lines, phrases);
  for (std::uint32_t line = 0; line < std::min(phrases.size(), weights.size()); ++line) {
    std::string_view phrase = phrases[line];
    const std::size_t begin = codes.size();
    bool spelled = true;
    while (!(phrase = trim(phrase)).empty()) {
      const std::size_t length = std::ranges::find_if(phrase, is_whitespace) - phrase.begin();
      spelled &= speller.spell(phrase.substr(0, length), codes);
      codes += space_;
      phrase.remove_prefix(length);
    }
    if (!spelled) unspelled_.push_back(line);
    if (spelled && codes.size() > begin) keys.push_back({begin, codes.size(), line});
  }
  trie_ = Trie(codes, keys);
  annotate(codes, keys, weights);
}

// A node's notes depend on those of its suffix, which is shorter. So all phrases are walked
// together, one character at a time.
void Hotwords::annotate(std::string_view codes, std::span<const Trie::Key> keys,
                        std::span<const double> weights) {
  struct Walker {
    std::size_t at;
    std::size_t end;
    Node node;
    double weight;
  };
  const std::size_t width = space_.size();
  notes_.assign(trie_.size(), {});
  notes_[Trie::kRoot].starts_word = true;
  Array<Walker> walkers;
  for (const Trie::Key& key : keys)
    walkers.push_back({key.begin, key.end, Trie::kRoot, weights[key.value]});

  for (std::size_t spelled = width; !walkers.empty(); spelled += width) {
    if (walkers.size() > 4096) poll_interrupt();
    std::size_t left = 0;
    for (const auto [at, end, parent, weight] : walkers) {
      const std::string_view character = codes.substr(at, width);
      const Node node = trie_.walk(parent, character);
      Notes& notes = notes_[node];
      notes.suffix = follow(notes_[parent].suffix, character);
      if (is_space(character)) {
        notes.starts_word = true;
        if (notes.suffix == Trie::kNowhere) notes.suffix = Trie::kRoot;
        const bool grows = trie_.first_child(node) != trie_.end_of_children(node);
        notes.unfinished = grows ? node : notes_[notes.suffix].unfinished;
        const std::uint32_t line = trie_.value(node);
        notes.gain = notes_[notes.suffix].gain + (line == Trie::kNoValue ? 0 : weights[line]);
        largest_gain_ = std::max(largest_gain_, notes.gain);
      }
      notes.credit = std::max(notes.credit, notes_[notes.suffix].credit);
      if (at + width == end) continue;
      const std::size_t length = spelled + (end - at) - 2 * width;  // without the last space
      const double share = static_cast<double>(spelled) / static_cast<double>(length);
      notes.credit = std::max(notes.credit, static_cast<float>(weight * share));
      walkers[left++] = {at + width, end, node, weight};
    }
    walkers.resize(left);
  }
  largest_gain_ += std::ranges::max(notes_, {}, &Notes::credit).credit;
}

}  // namespace hashgram::ctc
