// Reads what tokenizing needs from a SentencePiece model file, which is a protocol buffer.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace hashgram {

// It points into the file's bytes. The names and numbers are those of sentencepiece_model.proto.
struct SentencePieceFile {
  enum class Algorithm : std::uint8_t { kUnigram = 1, kBpe, kWord, kCharacter };
  enum class Type : std::uint8_t { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };
  struct Piece {
    std::string_view text;
    float score = 0;
    Type type = Type::kNormal;
  };

  // Throws std::invalid_argument if the bytes are not a protocol buffer.
  explicit SentencePieceFile(std::string_view bytes);

  std::vector<Piece> pieces;
  Algorithm algorithm = Algorithm::kUnigram;
  bool treat_whitespace_as_suffix = false;
  bool byte_fallback = false;
  std::string_view precompiled_charsmap;
  bool add_dummy_prefix = true;
  bool remove_extra_whitespaces = true;
  bool escape_whitespaces = true;
};

}  // namespace hashgram
