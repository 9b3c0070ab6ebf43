#include "subword/unigram.hpp"

#include <algorithm>
#include <cmath>

#include "platform/parallel.hpp"
#include "text/utf8.hpp"

namespace hashgram {
namespace {

constexpr double kUnreached = -std::numeric_limits<double>::infinity();
constexpr float kUnknownPenalty = 10;  // an unknown character scores this much below any piece
constexpr std::size_t kLongestKeptSearch = 1 << 12;

}  // namespace

Unigram::Unigram(const PieceTrie& trie, Array<float> scores, float lowest_score,
                 Arithmetic arithmetic)
    : trie_(&trie),
      scores_(std::move(scores)),
      unknown_score_(lowest_score - kUnknownPenalty),
      largest_step_(std::abs(unknown_score_)),
      arithmetic_(arithmetic) {
  for (const float score : scores_) largest_step_ = std::fmax(largest_step_, std::abs(score));
}

// The Viterbi algorithm, with or without the library's rounding. Returns false to decline.
template <bool Rounds>
bool Unigram::search(std::string_view chunk, float running, Array<Path>& paths) const {
  paths.resize(chunk.size() + 1);
  Path* path = paths.data();
  path[0].score = running;
  std::size_t reached = 0;
  const auto extend = [&](std::uint32_t from, std::size_t to, WordId piece, double sum) {
    while (reached < to) path[++reached] = {kUnreached, kUnreached, from, piece};
    Path& best = path[to];
    const double stored = Rounds ? static_cast<float>(sum) : sum;
    best.runner_up = std::max(best.runner_up, std::min(best.score, sum));
    if ((arithmetic_.compares_unrounded ? sum : stored) > best.score)
      best = {stored, best.runner_up, from, piece};
  };

  std::uint32_t from = 0;
  for (; !chunk.empty(); ++from) {
    if (const double offset = path[from].score; Rounds && offset < arithmetic_.restarts_below) {
      for (std::size_t i = from; i <= reached; ++i)
        path[i].score = static_cast<float>(path[i].score - offset);
    }
    const auto [bytes, first] = first_utf8_character(chunk);
    chunk.remove_prefix(bytes);
    const PieceTrie::Node* node = trie_->child(nullptr, first);
    if (node == nullptr || node->piece == kNoWord) {
      const double sum = path[from].score + unknown_score_;
      extend(from, from + 1, kUnknownCharacter | first, Rounds ? static_cast<float>(sum) : sum);
    }
    std::string_view rest = chunk;
    for (std::size_t to = from + 1; node != nullptr; ++to) {
      if (std::isnan(node->score)) return false;
      if (node->piece != kNoWord) extend(from, to, node->piece, path[from].score + node->score);
      if (rest.empty()) break;
      const Utf8Character next = first_utf8_character(rest);
      rest.remove_prefix(next.bytes);
      node = trie_->child(node, next.code);
    }
    if (from % 4096 == 4095) poll_interrupt();
  }
  paths.resize(from + 1);
  return true;
}

void Unigram::trace(std::span<const Path> paths, Array<WordId>& pieces) {
  const std::size_t before = pieces.size();
  for (std::size_t at = paths.size() - 1; at > 0; at = paths[at].from)
    pieces.push_back(paths[at].piece);
  std::reverse(pieces.begin() + before, pieces.end());
}

std::optional<Leeway> Unigram::segment(std::string_view chunk, Array<WordId>& pieces) const {
  thread_local Array<Path> kept;
  Array<Path> own;
  Array<Path>& paths = chunk.size() <= kLongestKeptSearch ? kept : own;
  if (!search<false>(chunk, 0, paths)) return std::nullopt;
  trace(paths, pieces);
  double gap = std::numeric_limits<float>::max(), cost = 0;
  for (std::size_t at = paths.size() - 1; at > 0; at = paths[at].from) {
    gap = std::min(gap, paths[at].score - paths[at].runner_up);
    cost += 2 * std::abs(paths[at].score - paths[paths[at].from].score);  // rounding may double it
  }
  // Each of two paths is rounded at most once for each character, by 2^-24 of its magnitude.
  const auto steps = static_cast<double>(paths.size());
  const double limit = std::min<double>(gap * 0x1p23 / steps, -arithmetic_.restarts_below);
  return Leeway{static_cast<float>(cost),
                static_cast<float>(std::min(limit, 1e30) - 2 * steps * largest_step_)};
}

float Unigram::add_scores(float running, std::span<const WordId> pieces) const {
  for (const WordId piece : pieces)
    running += piece >= kUnknownCharacter ? unknown_score_ : scores_[piece];
  return running;
}

float Unigram::segment_at(float running, std::string_view chunk, Array<WordId>& pieces) const {
  Array<Path> paths;
  search<true>(chunk, running, paths);
  trace(paths, pieces);
  return static_cast<float>(paths.back().score);
}

}  // namespace hashgram
