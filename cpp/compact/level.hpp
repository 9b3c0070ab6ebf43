// Reads the n-grams of one order in a compact model. Even if the content is damaged, no read leaves
// the image.
#pragma once

#include <algorithm>

#include "compact/image.hpp"
#include "compact/label_search.hpp"

namespace hashgram::compact {

// The children of an n-gram are those that have it as their suffix. They are sorted by label.
struct Children {
  std::uint64_t begin;
  std::uint32_t size;

  static Children between(std::uint64_t begin, std::uint64_t end, std::uint64_t limit) {
    begin = std::min(begin, limit);
    const std::uint64_t size = std::min(end - begin, limit - begin);
    return {begin, static_cast<std::uint32_t>(std::min<std::uint64_t>(size, kMaxWords))};
  }
};

struct Ngram {
  Children children;
  std::uint32_t rank;  // among its siblings. A unigram's is its word.
  Weight probability;
  Weight backoff;
};

// A request to find an n-gram among the children of its suffix. Its label is the rank of its
// context.
struct Probe {
  Probe() = default;
  Probe(const Ngram& suffix, const Ngram& context)
      : among{suffix.children.begin, std::min(suffix.children.size, context.rank + 1)},
        label(context.rank),
        backed_off(suffix.probability.linear * context.backoff.linear) {}

  Children among;  // cut short, since a rank is never above its label
  std::uint32_t label;
  float backed_off;  // the probability that it would have if it were absent
};

class Level {
 public:
  Level(const LevelHeader& header, const std::byte* image, const Offsets::Level& at,
        const LevelHeader* next)
      : header_(header),
        probabilities_(reinterpret_cast<const Weight*>(image + at.probabilities)),
        backoffs_(reinterpret_cast<const Weight*>(image + at.backoffs)),
        directory_(reinterpret_cast<const std::uint64_t*>(image + at.directory)),
        blocks_(image + at.blocks),
        longer_ngrams_(next == nullptr ? 0 : next->ngrams),
        head_bytes_(next == nullptr ? kTopHeadBytes : sizeof(BlockHead)) {}

  [[nodiscard]] std::uint64_t size() const { return header_.ngrams; }

  // Runs the probes. If probe i finds its n-gram, that is written to place(i). If the level
  // interpolates, take_logarithms() must then be called to get the log10 probabilities.
  //
  // They go in runs of kSearches, and the blocks of each run are fetched while the run before it is
  // decoded.
  template <class Place>
  void find(std::span<const Probe> probes, const Place& place) const {
    std::array<Run, 2> runs;
    const auto start = [&](std::size_t first) -> Run& {
      Run& run = runs[first / kSearches % 2];
      first = std::min(first, probes.size());
      find_blocks(probes.subspan(first, std::min(kSearches, probes.size() - first)), run);
      return run;
    };
    const Run& opening = start(0);
    for (std::size_t i = 0; i < opening.probes.size(); ++i) opening.fetch_rest(i);
    for (std::size_t first = 0; first < probes.size(); first += kSearches) {
      search_blocks(runs[first / kSearches % 2], start(first + kSearches),
                    [&](std::size_t i) -> Ngram& { return place(first + i); });
    }
  }

  // These two are for listing a level. They give the label of one of `siblings`, and then its
  // n-gram.
  [[nodiscard]] std::uint32_t label(Children siblings, std::uint32_t rank) const {
    const std::uint64_t index = siblings.begin + rank;
    const auto i = static_cast<std::uint32_t>(index % kBlock);
    const std::byte* block = block_at(index);
    return header_.label_code.read(load_unaligned<Planes>(block), block + head_bytes_, 0, i) + i +
           label_offset(siblings.begin, index - i);
  }
  [[nodiscard]] Ngram ngram(const Probe& probe, std::uint32_t rank) const {
    const std::uint64_t index = probe.among.begin + rank;
    Entry entry{block_at(index), static_cast<unsigned>(index % kBlock), 0};
    Ngram ngram{{}, rank, {0, header_.interpolates != 0 ? probe.backed_off : 0}, {}};
    read({&entry, 1}, std::array{&ngram}.data());
    return ngram;
  }
  // Completes probabilities that were read with a probe whose `backed_off` was 0.
  void add_backing_off(std::span<const float> backed_off, std::span<Weight> probabilities) const;

  void take_logarithms(std::span<Ngram* const> ngrams) const;

 private:
  static constexpr std::size_t kFetchedLines = 5;

  struct Entry {
    const std::byte* block;
    unsigned index;  // in the block
    unsigned bit;    // where the next column starts
  };

  // Probes whose blocks are known.
  struct Run {
    struct Search {
      std::uint32_t first;
      std::uint32_t size;
      std::uint32_t key;
      std::uint32_t first_rank;  // the rank that the block's first n-gram has, or would have
      const std::byte* block;
      const std::byte* end;
    };
    std::span<const Probe> probes;
    std::array<Search, kSearches> searches;

    void fetch_rest(std::size_t i) const {
      for (std::size_t line = 1; line < kFetchedLines; ++line)
        prefetch(std::min(searches[i].block + line * kCacheLine, searches[i].end));
    }
  };

  void find_blocks(std::span<const Probe> probes, Run& run) const {
    struct BlockSearch {
      std::uint64_t first;
      std::uint32_t size;
      std::uint32_t label;
    };
    std::array<BlockSearch, kSearches> blocks;
    for (std::size_t i = 0; i < probes.size(); ++i) {
      const auto [begin, size] = probes[i].among;
      const auto spanned =
          static_cast<std::uint32_t>((begin % kBlock + size + kBlock - 1) / kBlock);
      blocks[i] = {begin / kBlock, spanned, probes[i].label};
    }
    bisect_all(
        std::span(blocks.data(), probes.size()),
        [directory = directory_](const BlockSearch& search, std::uint64_t block) {
          return (directory[block] & kLabelMask) <= search.label;
        },
        [directory = directory_](std::uint64_t block) { prefetch(directory + block); });

    for (std::size_t i = 0; i < probes.size(); ++i) {
      const auto [begin, size] = probes[i].among;
      const std::uint64_t start = blocks[i].first * kBlock;
      const std::uint64_t first = std::max(begin, start);
      const std::byte* block = block_at(start);
      run.searches[i] = {static_cast<std::uint32_t>(first - start),
                         static_cast<std::uint32_t>(std::min(begin + size, start + kBlock) - first),
                         probes[i].label - label_offset(begin, start),
                         static_cast<std::uint32_t>(start - begin),
                         block,
                         block_at(start + kBlock)};
    }
    for (std::size_t i = 0; i < probes.size(); ++i) prefetch(run.searches[i].block);
    run.probes = probes;
  }

  // The first line of each of the `next` run's blocks has been asked for in a burst, so that the
  // page walks overlap. The others are spread out, because the processor would drop so many at
  // once.
  template <class Place>
  void search_blocks(const Run& run, const Run& next, const Place& place) const {
    const std::size_t size = run.probes.size();
    LabelSearches labels;
    for (std::size_t i = 0; i < size; ++i) {
      const Run::Search& search = run.searches[i];
      labels.aim(i, header_.label_code, load_unaligned<Planes>(search.block),
                 search.block + head_bytes_, search.first, search.size, search.key);
      if (i < next.probes.size()) next.fetch_rest(i);
    }
    labels.run(size);

    std::array<std::uint8_t, kSearches> hits;
    std::size_t count = 0;
    for (std::size_t i = 0; i < size; ++i) {
      hits[count] = static_cast<std::uint8_t>(i);
      count += labels.is_found(i);
    }
    std::array<Entry, kSearches> entries;
    std::array<Ngram*, kSearches> ngrams;
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t i = hits[k];
      entries[k] = {run.searches[i].block, labels.index(i) % kBlock, 0};
      ngrams[k] = &place(i);
      ngrams[k]->rank = run.searches[i].first_rank + labels.index(i);
      ngrams[k]->probability.linear = header_.interpolates != 0 ? run.probes[i].backed_off : 0;
    }
    read({entries.data(), count}, ngrams.data());
  }

  [[nodiscard]] const std::byte* block_at(std::uint64_t index) const {
    return blocks_ + std::min(directory_[index / kBlock] >> kLabelBits, header_.block_bytes);
  }

  // The labels of siblings rise, so they can be stored as smaller numbers. The number of earlier
  // siblings in the block is subtracted, and so is the block's first label if it belongs to a
  // sibling. To undo both, add this offset and the n-gram's index in the block.
  [[nodiscard]] std::uint32_t label_offset(std::uint64_t begin, std::uint64_t block_start) const {
    const std::uint64_t leads = 0 - static_cast<std::uint64_t>(begin <= block_start);
    return static_cast<std::uint32_t>((directory_[block_start / kBlock] & kLabelMask & leads) |
                                      ((block_start - begin) & ~leads));
  }

  // Decodes the entries. Each n-gram must already hold the probability to which its stored one is
  // added. This reads one column at a time, because the iterations of short loops overlap better.
  void read(std::span<Entry> entries, Ngram* const* ngrams) const {
    const auto planes = [](const Entry& entry, std::size_t offset) {
      return load_unaligned<Planes>(entry.block + offset);
    };
    const auto each_weight = [&](const Code code, std::size_t offset,
                                 std::span<const Weight> codebook, const auto& use) {
      for (std::size_t k = 0; k < entries.size(); ++k) {
        Entry& entry = entries[k];
        const Planes own = planes(entry, offset);
        const std::size_t symbol =
            code.read(own, entry.block + head_bytes_, entry.bit, entry.index);
        entry.bit += code.bits(own, kBlock);
        use(*ngrams[k], codebook[std::min(symbol, codebook.size() - 1)]);
      }
    };
    for (Entry& entry : entries)
      entry.bit = header_.label_code.bits(planes(entry, offsetof(BlockHead, labels)), kBlock);
    each_weight(header_.probability_code, offsetof(BlockHead, probabilities),
                {probabilities_, header_.probabilities}, [](Ngram& ngram, Weight weight) {
                  ngram.probability = {weight.log10, weight.linear + ngram.probability.linear};
                  ngram.backoff = {kNoContext, 1};
                });
    if (head_bytes_ == kTopHeadBytes) return;
    each_weight(header_.backoff_code, offsetof(BlockHead, backoffs), {backoffs_, header_.backoffs},
                [](Ngram& ngram, Weight weight) { ngram.backoff = weight; });
    for (std::size_t k = 0; k < entries.size(); ++k) {
      const auto [block, index, bit] = entries[k];
      const auto unusual = load_unaligned<std::uint64_t>(block + offsetof(BlockHead, unusual));
      ngrams[k]->children = children(unusual, block + head_bytes_, bit, index);
    }
  }

  // Decodes the range of an n-gram's children. Each end is stored as if all later n-grams in the
  // block had the usual number of children. Before the first unusual n-gram, the end is that of a
  // block with none.
  [[nodiscard]] Children children(std::uint64_t unusual, const std::byte* bits, unsigned at,
                                  unsigned i) const {
    const std::uint64_t lead = read_bits(bits, at, kFirstChildBits + kEndWidthBits);
    const unsigned width = std::min<unsigned>(lead >> kFirstChildBits, kMaxEndWidth);
    const std::uint64_t usual = header_.usual_children;
    const std::uint64_t base =
        (lead & ~(~std::uint64_t{0} << kFirstChildBits)) - usual * (kBlock - i);
    const auto end_after = [&](unsigned count) {
      const std::uint64_t stored =
          read_bits(bits, at + kFirstChildBits + kEndWidthBits + count * width - width, width);
      const std::uint64_t any = 0 - static_cast<std::uint64_t>(count > 0);
      return (stored & any) | (usual * kBlock & ~any);
    };
    const unsigned before = std::popcount(unusual & ~(~std::uint64_t{0} << i));
    return Children::between(base + end_after(before),
                             base + usual + end_after(before + (unusual >> i & 1)), longer_ngrams_);
  }

  LevelHeader header_;
  const Weight* probabilities_;
  const Weight* backoffs_;
  const std::uint64_t* directory_;
  const std::byte* blocks_;
  std::uint64_t longer_ngrams_;
  std::size_t head_bytes_;
};

}  // namespace hashgram::compact
