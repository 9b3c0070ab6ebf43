// Finds, for each token of a text, the longest run that ends with it and occurs in the corpus.
#pragma once

#include <unordered_map>

#include "index/search.hpp"

namespace hashgram::index {

// A matcher holds scratch space, so each thread needs its own.
class Matcher {
 public:
  // kUnknown matches nothing, so it also serves to keep texts apart.
  void match(std::span<const Shard> shards, std::span<const WordId> ids);

  // For each token of the last text, the run's length, and how often the run occurs.
  Array<std::uint32_t> lengths;
  Array<std::int64_t> counts;

 private:
  struct Match {
    std::uint32_t length;
    SuffixRange range;
  };

  // Moves through a piece of the text. It first tries to extend the last token's match, and if that
  // fails it searches for the length of the new one.
  struct Cursor {
    std::size_t token, end;
    Match last;  // of the token before
    Match best;  // so far, for this token
    std::uint32_t too_long, trying;
  };

  void match_shard(const Shard& shard);
  [[nodiscard]] SuffixSearch next_search(const Shard& shard, Cursor& cursor) const;
  bool learn(Cursor& cursor, SuffixRange range);
  void settle(Cursor& cursor);
  void start(Cursor& cursor);

  std::span<const WordId> ids_;
  CodedText text_;
  Array<std::uint32_t> own_lengths_, own_counts_;  // in the present shard
  // Where a long match last led when it could not be extended, by its first suffix. Without this, a
  // text that repeats more often than the corpus does would search for the same length each time.
  struct Retreat {
    std::uint32_t length;
    WordId token;
    Match to;
  };
  std::unordered_map<std::uint32_t, Retreat> retreats_;
};

}  // namespace hashgram::index
