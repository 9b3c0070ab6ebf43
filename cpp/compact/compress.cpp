#include <algorithm>

#include "compact/channels.hpp"
#include "compact/convert.hpp"
#include "compact/quantizer.hpp"
#include "compact/sorting.hpp"
#include "platform/parallel.hpp"
#include "shuffle/local_store.hpp"

namespace hashgram::compact {
namespace {

constexpr std::size_t kTaskNgrams = std::size_t{kBlock} * 512;  // so that each run starts a block

// Some whole blocks of a level, with their labels in the form in which they are stored.
struct alignas(kCacheLine) BlockRun {
  Array<SortedNgram> entries;
  Array<std::uint32_t> first_child;  // with one final end. It is empty at the highest order.
  Array<std::uint64_t> directory;    // only the labels, at first
  Array<std::byte> bytes;

  void read(const SortedLevel& level, const SortedLevel* longer, std::size_t first,
            std::size_t end) {
    level.entries.read(first, end - first, entries);
    if (longer != nullptr) longer->families.read(first, end - first + 1, first_child);
    directory.clear();
    for (std::size_t start = 0; start < entries.size(); start += kBlock)
      shorten_labels({&entries[start], std::min<std::size_t>(kBlock, entries.size() - start)});
  }

  // This is the inverse of Level::label().
  void shorten_labels(std::span<SortedNgram> block) {
    std::uint32_t offset = block[0].label;
    directory.push_back(offset);
    for (std::uint32_t suffix = block[0].suffix; SortedNgram& entry : block) {
      offset &=
          0U - static_cast<std::uint32_t>(entry.suffix == std::exchange(suffix, entry.suffix));
      entry.label -= offset++;
    }
  }
};

// Encodes one order, and keeps the result in a store until its place in the image is known.
class EncodedLevel {
 public:
  // `longer` is the order above, if there is one.
  EncodedLevel(const SortedLevel& level, const SortedLevel* longer, Store& store, unsigned threads)
      : store_(&store),
        order_(level.order),
        run_bytes_(round_up(level.size(), kTaskNgrams) / kTaskNgrams) {
    header_.ngrams = level.size();
    header_.interpolates = static_cast<std::uint32_t>(level.interpolates);
    threads = std::clamp<std::size_t>(run_bytes_.size(), 1, threads);
    choose_codes(level, longer, threads);
    std::vector<BlockRun> runs(threads);
    parallel_runs(header_.ngrams, kTaskNgrams, threads,
                  [&](std::size_t first, std::size_t end, unsigned worker) {
                    runs[worker].read(level, longer, first, end);
                    encode(runs[worker], first / kTaskNgrams);
                  });
    for (const std::uint64_t bytes : run_bytes_) header_.block_bytes += bytes;
  }

  [[nodiscard]] const LevelHeader& header() const { return header_; }

  void write(const Offsets::Level& at, Sink& image) const {
    image.write(at.probabilities, std::as_bytes(tally_.probabilities.codebook()));
    image.write(at.backoffs, std::as_bytes(tally_.backoffs.codebook()));
    ChunkReader directories(*store_, directory_partition());
    ChunkReader blocks(*store_, block_partition());
    std::uint64_t offset = 0;
    std::uint64_t entry_at = at.directory;
    for (const std::uint64_t bytes : run_bytes_) {
      Array<std::uint64_t> directory = directories.next();
      for (std::uint64_t& entry : directory) entry += offset << kLabelBits;
      image.write(entry_at, std::as_bytes(std::span(directory)));
      image.write(at.blocks + offset, blocks.next());
      entry_at += directory.size() * sizeof(std::uint64_t);
      offset += bytes;
      poll_interrupt();
    }
    const std::array<std::uint64_t, 1> end{offset << kLabelBits};
    image.write(entry_at, std::as_bytes(std::span(end)));
  }

 private:
  struct alignas(kCacheLine) Tally {
    Quantizer probabilities;
    Quantizer backoffs;
    Array<std::uint64_t> labels;
    std::int64_t only_children = 0;  // n-grams with one child, minus those with none
  };

  [[nodiscard]] Partition<std::uint64_t> directory_partition() const {
    return channel_for<std::uint64_t>(Traffic::kDirectory, order_)[0];
  }
  [[nodiscard]] Partition<std::byte> block_partition() const {
    return channel_for<std::byte>(Traffic::kBlocks, order_)[0];
  }

  void add_to_tally(const BlockRun& run, Tally& tally) const {
    for (std::size_t i = 0; i < run.entries.size(); ++i) {
      const SortedNgram& entry = run.entries[i];
      if (entry.label >= tally.labels.size()) tally.labels.resize(entry.label + 1, 0);
      ++tally.labels[entry.label];
      tally.probabilities.add(entry.probability);
      if (run.first_child.empty()) continue;
      tally.backoffs.add(entry.backoff);
      const std::uint32_t children = run.first_child[i + 1] - run.first_child[i];
      tally.only_children += static_cast<int>(children == 1) - static_cast<int>(children == 0);
    }
  }

  void choose_codes(const SortedLevel& level, const SortedLevel* longer, unsigned threads) {
    std::vector<Tally> tallies(threads);
    std::vector<BlockRun> runs(threads);
    parallel_runs(header_.ngrams, kTaskNgrams, threads,
                  [&](std::size_t first, std::size_t end, unsigned worker) {
                    runs[worker].read(level, longer, first, end);
                    add_to_tally(runs[worker], tallies[worker]);
                  });
    Array<std::uint64_t> labels;
    for (const Tally& tally : tallies) {
      tally_.probabilities.add(tally.probabilities);
      tally_.backoffs.add(tally.backoffs);
      labels.resize(std::max(labels.size(), tally.labels.size()), 0);
      for (std::size_t i = 0; i < tally.labels.size(); ++i) labels[i] += tally.labels[i];
      tally_.only_children += tally.only_children;
    }
    tally_.probabilities.build_codebook();
    tally_.backoffs.build_codebook();
    header_.probabilities = static_cast<std::uint32_t>(tally_.probabilities.codebook().size());
    header_.backoffs = static_cast<std::uint32_t>(tally_.backoffs.codebook().size());
    header_.usual_children = tally_.only_children > 0 ? 1 : 0;
    header_.label_code = Code::fitting(labels);
    header_.probability_code = tally_.probabilities.code();
    header_.backoff_code = tally_.backoffs.code();
  }

  // The offsets in the run's directory count from the run's own start.
  void encode(BlockRun& run, std::size_t index) {
    Array<std::byte>& bytes = run.bytes;
    bytes.clear();
    for (std::size_t start = 0; start < run.entries.size(); start += kBlock) {
      const std::size_t offset = bytes.size();
      run.directory[start / kBlock] |= offset << kLabelBits;
      bytes.resize(offset + kMaxBlockBytes);
      bytes.resize(write_block(run, start, &bytes[offset]) - bytes.data());
    }
    run_bytes_[index] = bytes.size();
    store_->write(directory_partition(), run.directory, from_task(index));
    store_->write(block_partition(), bytes, from_task(index));
  }

  // Returns the block's end.
  std::byte* write_block(const BlockRun& run, std::size_t start, std::byte* block) const {
    const std::size_t count = std::min<std::size_t>(kBlock, run.entries.size() - start);
    const bool is_top = run.first_child.empty();
    const std::size_t head_bytes = is_top ? kTopHeadBytes : sizeof(BlockHead);
    BitWriter bits(block + head_bytes);
    const auto write_column = [&](const Code& code, const auto& number) {
      std::array<std::uint32_t, kBlock> numbers{};
      for (std::size_t i = 0; i < count; ++i) numbers[i] = number(run.entries[start + i]);
      return code.write(numbers, bits);
    };
    BlockHead head{};
    head.labels =
        write_column(header_.label_code, [](const SortedNgram& entry) { return entry.label; });
    head.probabilities = write_column(header_.probability_code, [&](const SortedNgram& entry) {
      return tally_.probabilities.symbol(entry.probability);
    });
    if (!is_top) {
      head.backoffs = write_column(header_.backoff_code, [&](const SortedNgram& entry) {
        return tally_.backoffs.symbol(entry.backoff);
      });
      head.unusual = write_children({&run.first_child[start], count + 1}, bits);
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

  Tally tally_;
  LevelHeader header_{};
  Store* store_;
  unsigned order_;
  Array<std::uint64_t> run_bytes_;
};

// Also gives where each word's bigrams begin.
std::vector<EncodedLevel> encode_levels(const Table& table, Store& store,
                                        const Allowance& allowance,
                                        Array<std::uint32_t>& first_bigrams) {
  std::vector<EncodedLevel> encoded;
  if (table.order() == 1) return encoded;
  LevelSorter sorter(table, store, allowance);
  SortedLevel shorter = sorter.unigrams();
  while (shorter.order < table.order()) {
    SortedLevel level = sorter.next(shorter);
    if (level.order == 2) level.families.read(0, shorter.size() + 1, first_bigrams);
    if (level.order > 2) encoded.emplace_back(shorter, &level, store, allowance.threads);
    shorter.entries.discard();
    shorter.families.discard();
    shorter = std::move(level);
  }
  encoded.emplace_back(shorter, nullptr, store, allowance.threads);
  shorter.entries.discard();
  shorter.families.discard();
  return encoded;
}

}  // namespace

Pages compress(const Table& table, const Allowance& allowance) {
  LocalStore store(allowance.store_bytes, allowance.folder);
  Array<std::uint32_t> firsts;
  const std::vector<EncodedLevel> encoded = encode_levels(table, store, allowance, firsts);
  Array<std::uint64_t> first_bigrams;
  first_bigrams.append(firsts.begin(), firsts.end());

  const Pages unigrams = unigram_table(table);
  const Header header{table.order(), unigrams.bytes().size()};
  std::vector<LevelHeader> levels(encoded.size());
  std::ranges::transform(encoded, levels.begin(), &EncodedLevel::header);
  const Offsets offsets(header, table.spec().words, levels);
  DraftImage image(offsets.size, allowance);
  image.write(0, std::as_bytes(std::span(&header, 1)));
  image.write(sizeof header, std::as_bytes(std::span(levels)));
  image.write(Offsets::unigrams_at(header), unigrams.bytes());
  image.write(offsets.first_bigrams, std::as_bytes(std::span(first_bigrams)));
  for (std::size_t i = 0; i < encoded.size(); ++i) encoded[i].write(offsets.levels[i], image);
  return image.finish();
}

}  // namespace hashgram::compact
