#include "subword/unigram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "text/utf8.hpp"

namespace hashgram {
namespace {

constexpr double kUnreached = -std::numeric_limits<double>::infinity();
constexpr float kUnknownPenalty = 10;  // an unknown character scores this much below any piece
constexpr std::size_t kEmpty = 0;
constexpr std::size_t kRoot = (1 << 30) - 1;
constexpr WordId kNoPiece = kMaxWords - 1;

}  // namespace

Unigram::Unigram(const WordList& pieces, std::span<const float> scores,
                 std::optional<Arithmetic> arithmetic)
    : arithmetic_(arithmetic) {
  if (scores.size() != pieces.size() || pieces.text().size() > kRoot / 4)
    throw std::invalid_argument("expected one score for each piece, and under 256 MiB of pieces");
  scores_.append(scores.begin(), scores.end());
  scores_.push_back(0);
  slots_.assign(std::bit_ceil(pieces.text().size() + 2), {kEmpty, 0, kNoPiece});
  for (WordId id = 0; id < pieces.size(); ++id) {
    if (std::isinf(scores[id]) || pieces[id].empty()) continue;
    std::size_t parent = kRoot;
    for (const char byte : pieces[id]) {
      const std::size_t at = slot_of(parent, byte);
      slots_[at].parent = parent;
      slots_[at].byte = static_cast<unsigned char>(byte);
      parent = at + 1;
    }
    slots_[parent - 1].piece = id;
    longest_piece_ = std::max(longest_piece_, pieces[id].size());
    unknown_score_ = std::fmin(unknown_score_, scores[id]);
  }
  unknown_score_ -= kUnknownPenalty;
}

std::size_t Unigram::slot_of(std::size_t parent, char byte) const {
  const auto code = static_cast<unsigned char>(byte);
  for (std::size_t at = (parent << 8 | code) * kGoldenRatio >> 32;; ++at) {
    const Slot& slot = slots_[at &= slots_.size() - 1];
    if (slot.parent == kEmpty || (slot.parent == parent && slot.byte == code)) return at;
  }
}

// Runs the Viterbi algorithm, exactly or with the library's rounding. Returns nothing if the word
// has a piece whose score is not known.
std::span<const Unigram::Node> Unigram::search(std::string_view word, float running,
                                               const std::optional<Arithmetic>& rounding) const {
  thread_local Array<Node> kept;
  kept.assign(word.size() + 1, {kUnreached, kUnreached, 0, kNoWord});
  const std::span<Node> nodes = kept;
  nodes[0].score = running;
  const auto extend = [&](std::size_t from, std::size_t to, WordId piece, float score) {
    Node& node = nodes[to];
    const double sum = nodes[from].score + score;
    const double stored = rounding ? static_cast<float>(sum) : sum;
    node.runner_up = std::max(node.runner_up, std::min(node.score, sum));
    if ((rounding && rounding->compares_unrounded ? sum : stored) > node.score)
      node = {stored, node.runner_up, static_cast<std::uint32_t>(from), piece};
  };

  for (std::size_t from = 0, next = 0; from < word.size(); from = next) {
    next = from + first_utf8_character(word.substr(from)).bytes;
    if (const double offset = nodes[from].score; rounding && offset < rounding->restarts_below) {
      for (Node& node : nodes.subspan(from)) node.score = static_cast<float>(node.score - offset);
    }
    bool is_known = false;
    for (std::size_t to = from, parent = kRoot; to < word.size();) {
      const std::size_t at = slot_of(parent, word[to++]);
      const Slot slot = slots_[at];
      if (slot.parent == kEmpty) break;
      parent = at + 1;
      if (slot.piece == kNoPiece) continue;
      if (std::isnan(scores_[slot.piece])) return {};
      extend(from, to, slot.piece, scores_[slot.piece]);
      is_known |= to == next;
    }
    if (!is_known) extend(from, next, kNoWord, unknown_score_);
  }
  return nodes;
}

void Unigram::trace(std::span<const Node> nodes, Array<WordId>& pieces) {
  pieces.clear();
  for (std::size_t at = nodes.size() - 1; at > 0; at = nodes[at].from) {
    if (nodes[at].piece != kNoWord || pieces.empty() || pieces.back() != kNoWord)
      pieces.push_back(nodes[at].piece);
  }
  std::ranges::reverse(pieces);
}

float Unigram::margin(std::string_view word, std::span<const WordId> pieces) const {
  constexpr float kUnexplained = std::numeric_limits<float>::quiet_NaN();
  const std::span<const Node> nodes = search(word, 0, std::nullopt);
  if (nodes.empty()) return kUnexplained;
  thread_local Array<WordId> best;
  trace(nodes, best);
  const auto known = [&](WordId piece) { return piece < scores_.size() - 1 ? piece : kNoWord; };
  if (!std::ranges::equal(best, pieces, {}, {}, known)) {
    double score = 0;
    for (const WordId piece : pieces) score += known(piece) == piece ? scores_[piece] : kUnreached;
    return std::abs(score - nodes.back().score) < 1e-3 ? 0 : kUnexplained;
  }
  double gap = std::numeric_limits<float>::max();
  for (std::size_t at = word.size(); at > 0; at = nodes[at].from)
    gap = std::min(gap, nodes[at].score - nodes[at].runner_up);
  // Each of two paths is rounded at most once for each byte.
  return static_cast<float>(gap / static_cast<double>(word.size() + 1));
}

float Unigram::lowest_without_restart(std::size_t pieces) const {
  if (!arithmetic_) return -std::numeric_limits<float>::infinity();
  return arithmetic_->restarts_below - unknown_score_ * static_cast<float>(pieces * longest_piece_);
}

float Unigram::segment(std::string_view word, float running, Array<WordId>& pieces) const {
  const std::span<const Node> nodes = search(word, running, arithmetic_);
  if (nodes.empty()) throw std::invalid_argument("the word has a piece without a score");
  trace(nodes, pieces);
  return static_cast<float>(nodes.back().score);
}

}  // namespace hashgram
