#include "index/matcher.hpp"

#include "platform/parallel.hpp"

namespace hashgram::index {
namespace {

constexpr std::size_t kShortestPiece = 32;
constexpr std::uint32_t kUsualMatch = 4;
constexpr std::uint32_t kLongMatch = 32;

// The next length to try, between one that matches and one that does not. A long match is mostly
// followed by a short one, so the lengths double before they are bisected.
std::uint32_t length_between(std::uint32_t matching, std::uint32_t too_long) {
  if (too_long - matching <= kUsualMatch + 1) return too_long - 1;
  return std::min(std::max(kUsualMatch, 2 * matching), (matching + too_long) / 2);
}

}  // namespace

// Makes the cursor ready for its token.
void Matcher::start(Cursor& cursor) {
  cursor.best = {};
  cursor.trying = cursor.last.length + 1;
  cursor.too_long = cursor.trying + 1;
}

SuffixSearch Matcher::next_search(const Shard& shard, Cursor& cursor) const {
  const std::size_t end = cursor.token + 1, first = end - cursor.trying;
  const bool extends = cursor.trying > std::max(cursor.last.length, 1U);
  const SuffixRange range = extends ? cursor.last.range : shard.all();
  return {text_.run(first, end), text_.run(first, extends ? end - 1 : first).size(),
          ids_[cursor.token] == kUnknown ? SuffixRange{} : range};
}

// Takes the result of a search. Returns whether the token's match is now known.
bool Matcher::learn(Cursor& cursor, SuffixRange range) {
  const WordId token = ids_[cursor.token];
  if (range.size() > 0)
    cursor.best = {cursor.trying, range};
  else
    cursor.too_long = token == kUnknown ? 1 : cursor.trying;
  bool is_known = cursor.best.length + 1 == cursor.too_long;
  if (cursor.last.length >= kLongMatch && cursor.too_long <= cursor.last.length + 1) [[unlikely]] {
    Retreat& retreat = retreats_[cursor.last.range.first];
    if (is_known) retreat = {cursor.last.length, token, cursor.best};
    is_known = retreat.length == cursor.last.length && retreat.token == token;
    if (is_known) cursor.best = retreat.to;
  }
  cursor.trying = length_between(cursor.best.length, cursor.too_long);
  return is_known;
}

// Records the token's match, and moves on.
void Matcher::settle(Cursor& cursor) {
  own_lengths_[cursor.token] = cursor.best.length;
  own_counts_[cursor.token++] = cursor.best.range.size();
  cursor.last = cursor.best;
  start(cursor);
}

void Matcher::match_shard(const Shard& shard) {
  retreats_.clear();
  // The text is cut into pieces, whose searches overlap. Each starts as if nothing came before it.
  const std::size_t piece = std::max(kShortestPiece, ids_.size() / kSuffixSearches + 1);
  std::array<Cursor, kSuffixSearches> cursors;
  std::array<Cursor*, kSuffixSearches> moving;
  std::array<SuffixSearch, kSuffixSearches> searches;
  std::size_t pieces = 0;
  for (std::size_t first = 0; first < ids_.size(); first += piece, ++pieces) {
    cursors[pieces] = {first, std::min(first + piece, ids_.size()), {}, {}, 0, 0};
    start(*(moving[pieces] = &cursors[pieces]));
  }
  for (std::size_t count = pieces, round = 1; count > 0; ++round) {
    for (std::size_t i = 0; i < count; ++i) searches[i] = next_search(shard, *moving[i]);
    narrow_all(shard, {searches.data(), count});
    for (std::size_t i = 0, searched = std::exchange(count, 0); i < searched; ++i) {
      Cursor& cursor = *moving[i];
      if (learn(cursor, searches[i].range)) settle(cursor);
      moving[count] = &cursor;
      count += cursor.token < cursor.end ? 1 : 0;
    }
    if (round % 64 == 0) poll_interrupt();
  }

  // Each cursor then runs on into the later pieces, for as long as it finds longer matches.
  std::size_t mended = 0;
  for (Cursor& cursor : std::span(cursors.data(), pieces)) {
    while (cursor.end > mended && cursor.token < ids_.size() &&
           cursor.last.length >= own_lengths_[cursor.token]) {
      SuffixSearch search = next_search(shard, cursor);
      narrow_all(shard, {&search, 1});
      if (!learn(cursor, search.range)) continue;
      if (cursor.best.length <= own_lengths_[cursor.token]) break;
      settle(cursor);
      if (cursor.token % 4096 == 0) poll_interrupt();
    }
    mended = std::max(mended, cursor.token);
  }
}

void Matcher::match(std::span<const Shard> shards, std::span<const WordId> ids) {
  text_.assign(ids_ = ids);
  own_lengths_.resize(ids.size());
  own_counts_.resize(ids.size());
  lengths.assign(ids.size(), 0);
  counts.assign(ids.size(), 0);
  for (const Shard& shard : shards) {
    match_shard(shard);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const std::uint32_t longest = std::max(lengths[i], own_lengths_[i]);
      counts[i] = (lengths[i] == longest ? counts[i] : 0) +
                  (own_lengths_[i] == longest ? own_counts_[i] : 0);
      lengths[i] = longest;
    }
  }
}

}  // namespace hashgram::index
