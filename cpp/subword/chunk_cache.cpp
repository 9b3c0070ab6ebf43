#include "subword/chunk_cache.hpp"

#include <bit>
#include <cmath>

#include "platform/parallel.hpp"
#include "subword/unigram.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kKeyBytes = 24;
constexpr std::size_t kWindow = 64;  // so many chunks are prefetched before the first is read
constexpr std::size_t kLongestKeptText = 1 << 16;

// For each length, the bytes that fill up a key. A chunk that is too long gets a key of only those.
constexpr auto kFillers = [] {
  std::array<std::array<std::uint64_t, 4>, kKeyBytes + 2> fillers{};
  for (std::size_t size = 0; size < fillers.size(); ++size) {
    for (std::size_t i = size > kKeyBytes ? 0 : size; i < kKeyBytes; ++i)
      fillers[size][i / 8] |= std::uint64_t{0xFF} << i % 8 * 8;
  }
  return fillers;
}();

}  // namespace

ChunkCache::ChunkCache(const SubwordModel& model, std::size_t bytes, std::size_t longest_chunk)
    : model_(&model),
      entries_(std::bit_floor(std::max<std::size_t>(bytes / sizeof(Entry), 64))),
      longest_chunk_(longest_chunk) {}

bool ChunkCache::encode(std::string_view text, Array<WordId>& pieces) {
  const std::size_t before = pieces.size();
  const bool is_done = model_->cut(text, chunks_) && encode_chunks(pieces);
  if (!is_done) pieces.resize(before);
  if (text.size() > kLongestKeptText) chunks_ = {};
  return is_done;
}

bool ChunkCache::encode_chunks(Array<WordId>& pieces) {
  const char* text = chunks_.text.data();
  Entry* const table = entries_.data();
  const int shift = std::countl_zero(entries_.size()) + 1;
  Running running{0, pieces.size(), 0};
  std::array<Key, kWindow> keys;
  std::array<Entry*, kWindow> entries;
  for (std::size_t first = 0; first < chunks_.count; first += kWindow) {
    const std::size_t count = std::min(kWindow, chunks_.count - first);
    const std::uint32_t* edges = &chunks_.edges[first];
    for (std::size_t i = 0; i < count; ++i) {
      const auto& filler = kFillers[std::min<std::size_t>(edges[i + 1] - edges[i], kKeyBytes + 1)];
      const auto part = [&](std::size_t k) {
        return keys[i][k] = load_unaligned<std::uint64_t>(text + edges[i] + 8 * k) | filler[k];
      };
      const std::uint64_t mixed = part(0) * kGoldenRatio + std::rotl(part(1), 7) + part(2) * 31;
      prefetch(entries[i] = &table[(mixed ^ mixed >> 32) * kGoldenRatio >> shift]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t before = pieces.size();
      pieces.resize(before + (count - i) * sizeof(Entry::pieces) / sizeof(WordId));
      WordId* out = pieces.data() + before;
      double bound = running.bound;
      for (; i < count; ++i) {
        const Entry& entry = *entries[i];
        const Key& key = keys[i];
        if (((entry.key[0] ^ key[0]) | (entry.key[1] ^ key[1]) | (entry.key[2] ^ key[2])) != 0 ||
            bound >= entry.leeway.limit)
          break;
        std::memcpy(out, entry.pieces.data(), sizeof entry.pieces);
        out += entry.count;
        bound += entry.leeway.cost;
      }
      running.bound = bound;
      pieces.resize(out - pieces.data());
      if (i < count && !encode_slowly(chunks_[first + i], keys[i], *entries[i], running, pieces))
        return false;
    }
    if (first % (64 * kWindow) == 63 * kWindow) poll_interrupt();
  }
  return true;
}

// For a chunk that is new, or whose pieces may depend on the running score.
bool ChunkCache::encode_slowly(std::string_view chunk, const Key& key, Entry& entry,
                               Running& running, Array<WordId>& pieces) const {
  const std::size_t before = pieces.size();
  if (entry.key != key || entry.count == 0) {
    const auto leeway =
        chunk.size() > longest_chunk_ ? std::nullopt : model_->segment(chunk, pieces);
    if (!leeway) return false;
    const std::size_t count = pieces.size() - before;
    if (chunk.size() <= kKeyBytes && count <= entry.pieces.size()) {
      entry = {key, *leeway, {}, static_cast<std::uint32_t>(count)};
      for (std::size_t i = 0; i < count; ++i) entry.pieces[i] = pieces[before + i];
    }
    if (running.bound < leeway->limit) {
      running.bound += leeway->cost;
      return true;
    }
    pieces.resize(before);
  }
  const Unigram& unigram = *model_->unigram();
  const float score =
      unigram.add_scores(running.exact, {pieces.begin() + running.exact_until, pieces.end()});
  running.exact = unigram.segment_at(score, chunk, pieces);
  running.exact_until = pieces.size();
  running.bound = std::abs(running.exact);
  return true;
}

}  // namespace hashgram
