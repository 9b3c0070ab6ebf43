#include <algorithm>

#include "compact/convert.hpp"
#include "compact/quantizer.hpp"
#include "compact/sorting.hpp"
#include "platform/parallel.hpp"

namespace hashgram::compact {
namespace {

constexpr std::size_t kTaskNgrams = std::size_t{kBlock} * 4096;  // so that each run starts a block

// Encodes one order into its part of the image.
class EncodedLevel {
 public:
  // This overwrites the level's labels with their stored form. `parents` is the `first_child` of
  // the order below, which shows which n-grams are siblings.
  EncodedLevel(SortedLevel& level, std::span<const std::uint32_t> parents, unsigned threads)
      : directory_((level.entries.size() + kBlock - 1) / kBlock + 2, 0),
        runs_((level.entries.size() + kTaskNgrams - 1) / kTaskNgrams) {
    header_.ngrams = level.entries.size();
    header_.interpolates = static_cast<std::uint32_t>(level.own_log10.size() > 0);
    threads = std::clamp<std::size_t>(runs_.size(), 1, threads);
    choose_codes(level, parents, threads);
    parallel_runs(header_.ngrams, kTaskNgrams, threads,
                  [&](std::size_t first, std::size_t end, unsigned) {
                    Array<std::byte> bytes;
                    for (std::size_t start = first; start < end; start += kBlock) {
                      const std::size_t offset = bytes.size();
                      directory_[start / kBlock] |= offset << kLabelBits;
                      bytes.resize(offset + kMaxBlockBytes);
                      bytes.resize(write_block(level, start, &bytes[offset]) - bytes.data());
                    }
                    runs_[first / kTaskNgrams] = bytes;  // a copy has no spare room
                  });
    for (std::size_t block = 0; block < header_.blocks(); ++block) {
      directory_[block] += header_.block_bytes << kLabelBits;
      if (block + 1 == header_.blocks() || (block + 1) * kBlock % kTaskNgrams == 0)
        header_.block_bytes += runs_[block * kBlock / kTaskNgrams].size();
    }
    directory_[header_.blocks()] = header_.block_bytes << kLabelBits;
  }

  [[nodiscard]] const LevelHeader& header() const { return header_; }

  void write(const Offsets::Level& at, std::byte* image) const {
    std::ranges::copy(std::as_bytes(tally_.probabilities.codebook()), image + at.probabilities);
    std::ranges::copy(std::as_bytes(tally_.backoffs.codebook()), image + at.backoffs);
    std::ranges::copy(std::as_bytes(std::span(directory_)), image + at.directory);
    std::byte* out = image + at.blocks;
    for (const Array<std::byte>& run : runs_) out = std::ranges::copy(run, out).out;
  }

 private:
  struct alignas(kCacheLine) Tally {
    Quantizer probabilities;
    Quantizer backoffs;
    Array<std::uint64_t> labels;
    std::int64_t only_children = 0;  // n-grams with one child, minus those with none
  };

  static bool is_top(const SortedLevel& level) { return level.first_child.size() == 0; }
  static float probability(const SortedLevel& level, std::size_t i) {
    return level.own_log10.size() > 0 ? level.own_log10[i] : level.entries[i].values.log10;
  }

  // This is the inverse of Level::label().
  void shorten_labels(SortedLevel& level, std::span<const std::uint32_t> parents, std::size_t first,
                      std::size_t end) {
    const std::uint32_t* parent = &*std::ranges::upper_bound(parents, first) - 1;
    for (std::size_t i = first; i < end; ++i) {
      while (parent[1] <= i) ++parent;
      const std::size_t start = i - i % kBlock;
      if (i == start) directory_[i / kBlock] = level.labels[i];
      level.labels[i] -= static_cast<std::uint32_t>(
          *parent <= start ? directory_[i / kBlock] + i - start : i - *parent);
    }
  }

  void choose_codes(SortedLevel& level, std::span<const std::uint32_t> parents, unsigned threads) {
    std::vector<Tally> tallies(threads);
    parallel_runs(
        header_.ngrams, kTaskNgrams, threads,
        [&](std::size_t first, std::size_t end, unsigned worker) {
          Tally& tally = tallies[worker];
          shorten_labels(level, parents, first, end);
          for (std::size_t i = first; i < end; ++i) {
            require_sound(level.labels[i] < kMaxWords);  // fails if the table has an n-gram twice
            if (level.labels[i] >= tally.labels.size()) tally.labels.resize(level.labels[i] + 1, 0);
            ++tally.labels[level.labels[i]];
            tally.probabilities.add(probability(level, i));
            if (is_top(level)) continue;
            tally.backoffs.add(level.entries[i].values.log10_backoff);
            const std::uint32_t children = level.first_child[i + 1] - level.first_child[i];
            tally.only_children +=
                static_cast<int>(children == 1) - static_cast<int>(children == 0);
          }
        });
    for (const Tally& tally : tallies) {
      tally_.probabilities.add(tally.probabilities);
      tally_.backoffs.add(tally.backoffs);
      tally_.labels.resize(std::max(tally_.labels.size(), tally.labels.size()), 0);
      for (std::size_t i = 0; i < tally.labels.size(); ++i) tally_.labels[i] += tally.labels[i];
      tally_.only_children += tally.only_children;
    }
    tally_.probabilities.build_codebook();
    tally_.backoffs.build_codebook();
    header_.probabilities = static_cast<std::uint32_t>(tally_.probabilities.codebook().size());
    header_.backoffs = static_cast<std::uint32_t>(tally_.backoffs.codebook().size());
    header_.usual_children = tally_.only_children > 0 ? 1 : 0;
    header_.label_code = Code::fitting(tally_.labels);
    header_.probability_code = tally_.probabilities.code();
    header_.backoff_code = tally_.backoffs.code();
  }

  // Returns the block's end.
  std::byte* write_block(const SortedLevel& level, std::size_t start, std::byte* block) const {
    const std::size_t count = std::min<std::size_t>(kBlock, header_.ngrams - start);
    const std::size_t head_bytes = is_top(level) ? kTopHeadBytes : sizeof(BlockHead);
    BitWriter bits(block + head_bytes);
    const auto write_column = [&](const Code& code, const auto& number) {
      std::array<std::uint32_t, kBlock> numbers{};
      for (std::size_t i = 0; i < count; ++i) numbers[i] = number(start + i);
      return code.write(numbers, bits);
    };
    BlockHead head{};
    head.labels = write_column(header_.label_code, [&](std::size_t i) { return level.labels[i]; });
    head.probabilities = write_column(header_.probability_code, [&](std::size_t i) {
      return tally_.probabilities.symbol(probability(level, i));
    });
    if (!is_top(level)) {
      head.backoffs = write_column(header_.backoff_code, [&](std::size_t i) {
        return tally_.backoffs.symbol(level.entries[i].values.log10_backoff);
      });
      head.unusual = write_children({&level.first_child[start], count + 1}, bits);
    }
    std::memcpy(block, &head, head_bytes);
    return bits.end();
  }

  // This is the inverse of Level::children(). Returns a mask of the n-grams with an unusual number
  // of children.
  std::uint64_t write_children(std::span<const std::uint32_t> firsts, BitWriter& bits) const {
    const std::uint64_t usual = header_.usual_children;
    std::array<std::uint64_t, kBlock> ends;
    std::uint64_t unusual = 0;
    std::uint64_t all_bits = 0;
    for (unsigned i = 0, count = 0; i + 1 < firsts.size(); ++i) {
      const auto differs = static_cast<std::uint64_t>(firsts[i + 1] - firsts[i] != usual);
      all_bits |= ends[count] = firsts[i + 1] - firsts[0] + usual * (kBlock - 1 - i);
      unusual |= differs << i;
      count += differs;
    }
    const auto width = static_cast<unsigned>(std::bit_width(all_bits));
    bits.write(firsts[0], kFirstChildBits);
    bits.write(width, kEndWidthBits);
    for (const std::uint64_t end : std::span(ends).first(std::popcount(unusual)))
      bits.write(end, width);
    return unusual;
  }

  LevelHeader header_{};
  Tally tally_;
  Array<std::uint64_t> directory_;
  std::vector<Array<std::byte>> runs_;
};

}  // namespace

Pages compress(const Table& table, unsigned threads) {
  const WordId words = table.spec().words;
  SortedLevel shorter = sorted_unigrams(table);
  SuffixSorter sorter(table, threads);
  PagedArray<std::uint32_t> parents(2);  // the children of the empty n-gram
  parents[1] = words;
  Array<std::uint64_t> first_bigrams(words + 1, 0);
  std::vector<EncodedLevel> encoded;
  for (unsigned order = 2; order <= table.order(); ++order) {
    SortedLevel level = sort_order(sorter, order, shorter, parents, threads);
    if (order == 2) std::ranges::copy(shorter.first_child, first_bigrams.begin());
    if (order > 2) encoded.emplace_back(shorter, parents, threads);
    parents = std::move(shorter.first_child);
    shorter = std::move(level);
  }
  if (table.order() > 1) encoded.emplace_back(shorter, parents, threads);
  shorter = {};

  const Pages unigrams = unigram_table(table);
  const Header header{table.order(), unigrams.bytes().size()};
  std::vector<LevelHeader> levels(encoded.size());
  std::ranges::transform(encoded, levels.begin(), &EncodedLevel::header);
  const Offsets offsets(header, words, levels);
  const Pages image(offsets.size);
  std::byte* bytes = image.bytes().data();
  std::memcpy(bytes, &header, sizeof header);
  std::ranges::copy(std::as_bytes(std::span(levels)), bytes + sizeof header);
  std::ranges::copy(unigrams.bytes(), bytes + Offsets::unigrams_at(header));
  std::ranges::copy(std::as_bytes(std::span(first_bigrams)), bytes + offsets.first_bigrams);
  for (std::size_t i = 0; i < encoded.size(); ++i) encoded[i].write(offsets.levels[i], bytes);
  return image;
}

}  // namespace hashgram::compact
