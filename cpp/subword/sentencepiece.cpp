#include "subword/sentencepiece.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "subword/byte_pairs.hpp"
#include "subword/sentencepiece_normalizer.hpp"
#include "text/utf8.hpp"

namespace hashgram {
namespace {

using Type = SentencePieceFile::Type;

bool is_in_text(const SentencePieceFile::Piece& piece) {
  return piece.type == Type::kNormal || piece.type == Type::kUserDefined;
}

// Knows which characters stand side by side in some piece. A text can be cut between any others:
// before each space with most models, and after every few characters of Chinese. A few pairs are
// taken for neighbours wrongly, which only makes a chunk longer.
class Neighbours {
 public:
  explicit Neighbours(std::size_t pieces) : bits_(std::bit_ceil(pieces + 1), 0) {}

  void add(char32_t before, char32_t after) {
    if (after < 0x80)
      before_ascii_[std::min<char32_t>(before, 0x80)][after] = true;
    else
      bits_[word_of(before, after)] |= bit_of(before, after);
  }

  void cut(std::size_t size, Chunks& chunks) const {
    const std::string_view text(chunks.text.data(), size);
    std::uint32_t* edges = chunks.edges.room_for(size + 2);
    std::size_t count = 0;
    edges[0] = 0;
    if (size > 0) {
      auto [at, before] = first_utf8_character(text);
      for (count = 1; at < size;) {
        edges[count] = static_cast<std::uint32_t>(at);
        if (const auto byte = static_cast<unsigned char>(text[at]); byte < 0x80) {
          count += static_cast<std::size_t>(!before_ascii_[std::min<char32_t>(before, 0x80)][byte]);
          before = byte, ++at;
          continue;
        }
        const auto [bytes, after] = first_utf8_character({&text[at], size - at});
        count +=
            static_cast<std::size_t>((bits_[word_of(before, after)] & bit_of(before, after)) == 0);
        before = after, at += bytes;
      }
    }
    edges[chunks.count = count] = static_cast<std::uint32_t>(size);
  }

 private:
  static std::uint64_t hash(std::uint64_t before, char32_t after) {
    return (before << 21 | after) * kGoldenRatio;
  }
  static std::uint32_t bit_of(char32_t before, char32_t after) {
    return 1U << (hash(before, after) >> 59);
  }
  [[nodiscard]] std::size_t word_of(char32_t before, char32_t after) const {
    return hash(before, after) >> 32 & (bits_.size() - 1);
  }

  std::array<std::array<bool, 0x80>, 0x81> before_ascii_{};  // all other characters share a row
  Array<std::uint32_t> bits_;
};

// What both algorithms share.
class SentencePiece : public SubwordModel {
 public:
  // `scores` has one for each piece, to keep in the trie.
  SentencePiece(const SentencePieceFile& file, std::span<const float> scores)
      : normalizer_(file), neighbours_(file.pieces.size()) {
    std::size_t characters = 0;
    for (const auto& piece : file.pieces)
      characters += std::ranges::count_if(piece.text, [](char b) { return (b & 0xC0) != 0x80; });
    trie_ = PieceTrie(characters);
    for (WordId id = 0; id < file.pieces.size(); ++id) {
      // No text has a plain space left in it, so a piece with one is never found.
      const std::string_view piece = file.pieces[id].text;
      if (!is_in_text(file.pieces[id]) || piece.find(' ') != std::string_view::npos) continue;
      const std::string text = with_plain_spaces(piece);
      trie_.add(text, id, scores[id]);
      for (char32_t before = kNoWord; const char32_t after : Utf8Codes(text)) {
        if (before != kNoWord) neighbours_.add(before, after);
        before = after;
      }
    }
  }

  [[nodiscard]] bool cut(std::string_view text, Chunks& chunks) const override {
    const std::size_t size = normalizer_.normalize(text, chunks.text);
    if (size > Chunks::kLongestText) return false;
    neighbours_.cut(size, chunks);
    return true;
  }

 protected:
  [[nodiscard]] const PieceTrie& trie() const { return trie_; }

 private:
  SentencePieceNormalizer normalizer_;
  Neighbours neighbours_;
  PieceTrie trie_;
};

class UnigramModel : public SentencePiece {
 public:
  UnigramModel(const SentencePieceFile& file, const Array<float>& scores, float lowest,
               Arithmetic arithmetic)
      : SentencePiece(file, scores), unigram_(trie(), scores, lowest, arithmetic) {}

  std::optional<Leeway> segment(std::string_view chunk, Array<WordId>& pieces) const override {
    return unigram_.segment(chunk, pieces);
  }
  [[nodiscard]] const Unigram* unigram() const override { return &unigram_; }

 private:
  Unigram unigram_;
};

std::unique_ptr<SubwordModel> unigram_model(const SentencePieceFile& file, Arithmetic arithmetic) {
  Array<float> scores;
  float lowest = std::numeric_limits<float>::max();
  for (const auto& [text, score, type] : file.pieces) {
    const auto reward = static_cast<float>(0.1 * (static_cast<double>(text.size()) - 1));
    if (type == Type::kNormal) lowest = std::min(lowest, score);
    scores.push_back(type != Type::kUserDefined        ? score
                     : arithmetic.rewards_user_symbols ? reward
                                                       : NAN);
  }
  return std::make_unique<UnigramModel>(file, scores, lowest, arithmetic);
}

// Any two pieces merge if they spell a third, and the one with the highest score comes first.
class BpeModel : public SentencePiece {
 public:
  explicit BpeModel(const SentencePieceFile& file)
      : SentencePiece(file, Array<float>(file.pieces.size(), 0)) {
    std::vector<float> scores;
    std::size_t symbol_bytes = 0;
    for (const auto& [text, score, type] : file.pieces) {
      scores.push_back(-score);
      if (type == Type::kUserDefined) symbol_bytes += text.size();
    }
    std::ranges::sort(scores);
    user_symbols_ = PieceTrie(symbol_bytes);
    has_user_symbols_ = symbol_bytes > 0;

    Array<BytePairs::Rule> rules;
    const auto merges = [&](WordId id) {
      return id != kNoWord && file.pieces[id].type == Type::kNormal;
    };
    for (WordId id = 0; id < file.pieces.size(); ++id) {
      const std::string plain = with_plain_spaces(file.pieces[id].text);
      const std::string_view text = plain;
      if (trie().find(text) != id) continue;
      if (file.pieces[id].type == Type::kUserDefined) {
        user_symbols_.add(text, id);
        continue;
      }
      const auto rank = static_cast<std::uint32_t>(
          std::ranges::lower_bound(scores, -file.pieces[id].score) - scores.begin());
      for (std::size_t at = 0, bytes = 0; at < text.size(); at += bytes) {
        bytes = first_utf8_character(text.substr(at)).bytes;
        has_every_character_ &= trie().find(text.substr(at, bytes)) != kNoWord;
        const WordId left = trie().find(text.substr(0, at));
        const WordId right = merges(left) ? trie().find(text.substr(at)) : kNoWord;
        if (merges(right)) rules.push_back({left, right, rank, id});
      }
    }
    pairs_ = BytePairs(rules);
  }

  // If not, the library may merge a character that has no id to make a rule of.
  [[nodiscard]] bool has_every_character() const { return has_every_character_; }

  std::optional<Leeway> segment(std::string_view chunk, Array<WordId>& pieces) const override {
    const std::size_t first = pieces.size();
    while (!chunk.empty()) {
      auto match = has_user_symbols_ ? user_symbols_.longest_prefix(chunk) : PieceTrie::Match{};
      if (match.bytes == 0) {
        const auto [bytes, character] = first_utf8_character(chunk);
        const PieceTrie::Node* node = trie().child(nullptr, character);
        const bool is_known = node != nullptr && node->piece != kNoWord;
        match = {bytes, is_known ? node->piece : kUnknownCharacter | character};
      }
      pieces.push_back(match.piece);
      chunk.remove_prefix(match.bytes);
    }
    pairs_.merge(pieces, first);
    return Leeway{};
  }

 private:
  PieceTrie user_symbols_;  // they are found first, and never merge
  bool has_user_symbols_ = false;
  bool has_every_character_ = true;
  BytePairs pairs_;
};

}  // namespace

std::unique_ptr<SubwordModel> sentencepiece_model(const SentencePieceFile& file,
                                                  std::optional<Arithmetic> arithmetic) {
  using enum SentencePieceFile::Algorithm;
  const auto is_odd = [&](const SentencePieceFile::Piece& piece) {
    return !std::isfinite(piece.score) || (piece.type == Type::kUnused && file.algorithm == kBpe);
  };
  if (file.treat_whitespace_as_suffix || !file.escape_whitespaces ||
      std::ranges::any_of(file.pieces, is_odd))
    return nullptr;
  if (file.algorithm == kUnigram && arithmetic) return unigram_model(file, *arithmetic);
  if (file.algorithm != kBpe) return nullptr;
  auto model = std::make_unique<BpeModel>(file);
  return model->has_every_character() ? std::move(model) : nullptr;
}

}  // namespace hashgram
