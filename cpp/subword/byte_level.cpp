#include "subword/byte_level.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "subword/byte_pairs.hpp"
#include "subword/piece_trie.hpp"
#include "text/nfc.hpp"
#include "text/utf8.hpp"

namespace hashgram {
namespace {

// The character that spells each byte. A byte that prints well is itself, and the rest count up.
constexpr auto kByteCharacters = [] {
  std::array<char32_t, 256> characters{};
  for (char32_t byte = 0, next = 256; byte < 256; ++byte)
    characters[byte] = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD) ? byte : next++;
  return characters;
}();

unsigned byte_spelled_by(char32_t character) {
  if (character < 256) return character;
  return (std::ranges::find(kByteCharacters, character) - kByteCharacters.begin()) & 0xFF;
}

template <class Texts>
PieceTrie trie_of(const Texts& texts) {
  std::size_t bytes = 0;
  for (const std::string_view text : texts) bytes += text.size();
  PieceTrie trie(bytes);
  for (WordId id = 0; id < texts.size(); ++id) trie.add(texts[id], id);
  return trie;
}

class ByteLevel : public SubwordModel {
 public:
  explicit ByteLevel(const ByteLevelSettings& settings)
      : pattern_{settings.expression, settings.classes, {}},
        pieces_(trie_of(settings.pieces)),
        added_tokens_(trie_of(settings.added_tokens)),
        adds_space_(settings.add_prefix_space),
        ignores_merges_(settings.ignore_merges),
        needs_nfc_(settings.needs_nfc) {
    for (std::size_t byte = 0; byte < 256; ++byte) {
      const PieceTrie::Node* node = pieces_.child(nullptr, kByteCharacters[byte]);
      byte_pieces_[byte] = node == nullptr ? kNoWord : node->piece;
    }
    for (const std::string& token : settings.added_tokens) {
      if (!token.empty() && added_starts_.find(token[0]) == std::string::npos)
        added_starts_ += token[0];
    }
    Array<BytePairs::Rule> rules;
    for (std::uint32_t rank = 0; const std::string_view merge : settings.merges) {
      const std::string_view left = merge.substr(0, merge.find(' '));
      const std::string_view right = merge.substr(std::min(left.size() + 1, merge.size()));
      const BytePairs::Rule rule{pieces_.find(left), pieces_.find(right), rank++,
                                 pieces_.find(std::string(left).append(right))};
      if (std::max({rule.left, rule.right, rule.merged}) == kNoWord)
        throw std::invalid_argument("the merge '" + std::string(merge) + "' has no piece");
      rules.push_back(rule);
      pattern_.neighbours.set(byte_spelled_by(last_utf8_character(left).code) |
                              byte_spelled_by(first_utf8_character(right).code) << 8);
    }
    pairs_ = BytePairs(rules);
    if (ignores_merges_)
      pattern_.neighbours.set();
    else
      pieces_ = PieceTrie();
  }

  [[nodiscard]] bool cut(std::string_view text, Chunks& chunks) const override {
    if (text.size() >= Chunks::kLongestText || has_added_token(text) ||
        (needs_nfc_ && !is_surely_nfc(text)))
      return false;
    const std::size_t added = adds_space_ && !text.empty() && text[0] != ' ' ? 1 : 0;
    char* copy = chunks.text.room_for(added + text.size() + Chunks::kPadding);
    copy[0] = ' ';
    text.copy(copy + added, text.size());
    return pattern_.cut(added + text.size(), chunks);
  }

  std::optional<Leeway> segment(std::string_view chunk, Array<WordId>& pieces) const override {
    if (const WordId whole = ignores_merges_ ? piece_of(chunk) : kNoWord; whole != kNoWord) {
      pieces.push_back(whole);
      return Leeway{};
    }
    const std::size_t first = pieces.size();
    for (const unsigned char byte : chunk) {
      if (byte_pieces_[byte] == kNoWord) return std::nullopt;
      pieces.push_back(byte_pieces_[byte]);
    }
    pairs_.merge(pieces, first);
    return Leeway{};
  }

 private:
  [[nodiscard]] bool has_added_token(std::string_view text) const {
    for (const char start : added_starts_) {
      for (auto at = text.find(start); at != std::string_view::npos; at = text.find(start, at + 1))
        if (added_tokens_.longest_prefix(text.substr(at)).bytes > 0) return true;
    }
    return false;
  }

  [[nodiscard]] WordId piece_of(std::string_view chunk) const {
    const PieceTrie::Node* node = nullptr;
    for (const unsigned char byte : chunk) {
      if ((node = pieces_.child(node, kByteCharacters[byte])) == nullptr) break;
    }
    return node == nullptr ? kNoWord : node->piece;
  }

  WordPattern pattern_;
  PieceTrie pieces_;
  PieceTrie added_tokens_;
  std::string added_starts_;  // the first bytes of the added tokens
  std::array<WordId, 256> byte_pieces_{};
  BytePairs pairs_;
  bool adds_space_;
  bool ignores_merges_;
  bool needs_nfc_;
};

}  // namespace

std::unique_ptr<SubwordModel> byte_level_model(const ByteLevelSettings& settings) {
  return std::make_unique<ByteLevel>(settings);
}

}  // namespace hashgram
