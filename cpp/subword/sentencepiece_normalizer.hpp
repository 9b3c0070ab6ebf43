// SentencePiece's normalizer: the model's own replacement rules, and its treatment of spaces.
#pragma once

#include <array>
#include <span>
#include <string>

#include "subword/model.hpp"
#include "subword/piece_trie.hpp"
#include "subword/sentencepiece_file.hpp"

namespace hashgram {

// Pieces mark a space with this sign. We keep it a space, which is shorter, in text and pieces.
inline constexpr std::string_view kSpaceSign = "▁";
std::string with_plain_spaces(std::string_view text);

class SentencePieceNormalizer {
 public:
  explicit SentencePieceNormalizer(const SentencePieceFile& file);

  // Writes the normalized text, with the padding of Chunks after it, and returns its length.
  std::size_t normalize(std::string_view text, Array<char>& out) const;

 private:
  struct Replacement {
    std::size_t bytes;
    std::string_view text;
  };

  // Follows a byte in the trie of rules. Returns false if no rule goes on so.
  bool step(std::size_t& node, unsigned char byte, bool& is_rule) const;
  [[nodiscard]] Replacement replace_start(std::string_view text) const;

  Array<std::uint32_t> rules_;  // a double array, as the Darts-clone library lays it out
  std::string replacements_;
  PieceTrie user_symbols_;  // they are never changed
  bool has_user_symbols_ = false;
  bool adds_space_;
  bool removes_extra_spaces_;
  // A byte is sure to stay as it is if the byte after it is below this.
  std::array<std::uint16_t, 256> stays_below_{};
};

}  // namespace hashgram
