#include "subword/chunk_cache.hpp"

#include <bit>
#include <cmath>

#include "platform/parallel.hpp"
#include "subword/unigram.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kKeyBytes = 24;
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

// A text's entries arrive from memory while the text before it is encoded.
void ChunkCache::encode(std::span<const std::string_view> texts, Encoded& out,
                        Array<std::size_t>& declined) {
  for (std::size_t i = 0; i <= texts.size(); ++i) {
    if (Text& next = texts_[i % 2]; i < texts.size()) {
      next.is_cut = model_->cut(texts[i], next.chunks);
      if (next.is_cut) prefetch_window(next, 0);
    }
    if (i == 0) continue;
    Text& text = texts_[(i - 1) % 2];
    if (!text.is_cut || !encode_chunks(text, out.ids)) {
      out.ids.resize(out.offsets.back());
      declined.push_back(i - 1);
    }
    out.offsets.push_back(static_cast<std::int64_t>(out.ids.size()));
    if (texts[i - 1].size() > kLongestKeptText) text.chunks = {};
  }
}

void ChunkCache::prefetch_window(Text& text, std::size_t first) const {
  Entry* const table = entries_.data();
  const int shift = std::countl_zero(entries_.size()) + 1;
  const char* bytes = text.chunks.text.data();
  const std::uint32_t* edges = &text.chunks.edges[first];
  for (std::size_t i = 0, count = std::min(Text::kWindow, text.chunks.count - first); i < count;
       ++i) {
    const auto& filler = kFillers[std::min<std::size_t>(edges[i + 1] - edges[i], kKeyBytes + 1)];
    const auto part = [&](std::size_t k) {
      return text.keys[i][k] = load_unaligned<std::uint64_t>(bytes + edges[i] + 8 * k) | filler[k];
    };
    const std::uint64_t mixed = part(0) * kGoldenRatio + std::rotl(part(1), 7) + part(2) * 31;
    prefetch(text.entries[i] = &table[(mixed ^ mixed >> 32) * kGoldenRatio >> shift]);
  }
}

bool ChunkCache::encode_chunks(Text& text, Array<WordId>& pieces) const {
  const auto& [chunks, is_cut, keys, entries] = text;
  Running running{0, pieces.size(), 0};
  for (std::size_t first = 0; first < chunks.count; first += Text::kWindow) {
    if (first > 0) prefetch_window(text, first);
    const std::size_t count = std::min(Text::kWindow, chunks.count - first);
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
      if (i < count && !encode_slowly(chunks[first + i], keys[i], *entries[i], running, pieces))
        return false;
    }
    if (first % 4096 == 4096 - Text::kWindow) poll_interrupt();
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
