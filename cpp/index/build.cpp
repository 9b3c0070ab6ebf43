#include "index/build.hpp"

#include <numeric>
#include <stdexcept>

#include "corpus/token_reader.hpp"
#include "index/suffix_sort.hpp"
#include "platform/cpu.hpp"
#include "platform/error.hpp"
#include "platform/parallel.hpp"
#include "platform/pipeline.hpp"

namespace hashgram::index {
namespace {

// Partition 0 of each has one chunk for each block, labelled as that of channels::kTokens is.
constexpr Channel<std::uint32_t> kDocuments{80};
constexpr Channel<char> kFileNames{81};  // with a line feed, so that no chunk is empty
constexpr std::size_t kSymbolsInTask = 1 << 16;

// Tells the position of each symbol's code, from half a byte for each symbol.
class CodePositions {
 public:
  template <class Symbol>
  CodePositions(std::span<const Symbol> symbols, unsigned threads)
      : groups_(symbols.size() / kGroup + 1) {
    parallel_runs(symbols.size(), kSymbolsInTask, threads,
                  [&](std::size_t first, std::size_t end, unsigned) {
                    dispatch([&](auto) {
                      for (; first < end; first += kGroup) {
                        std::array<Symbol, kGroup> some{};
                        std::copy_n(&symbols[first], std::min(kGroup, end - first), some.begin());
                        Group group{};
                        HASHGRAM_VECTOR
                        for (unsigned k = 0; k < kGroup; ++k) {
                          group.position += extra_bytes(some[k]) + 1;
                          group.extras |= extra_bytes(some[k]) << 2 * k;
                        }
                        groups_[first / kGroup] = group;
                      }
                    });
                  });
    for (std::uint32_t total = 0; Group& group : groups_)
      group.position = std::exchange(total, total + group.position);
  }

  [[nodiscard]] const void* address(std::uint32_t symbol) const {
    return &groups_[symbol / kGroup];
  }
  std::uint32_t operator[](std::uint32_t symbol) const {
    const Group group = groups_[symbol / kGroup];
    const std::uint32_t before = group.extras & ~(~0U << 2 * (symbol % kGroup));
    return group.position + symbol % kGroup + std::popcount(before) +
           std::popcount(before & 0xAAAAAAAA);
  }

 private:
  static constexpr std::size_t kGroup = 16;
  struct Group {
    std::uint32_t position;
    std::uint32_t extras;  // two bits for each symbol
  };
  PagedArray<Group> groups_;
};

template <class Symbol>
void write_text(std::span<const Symbol> symbols, std::byte* text) {
  // A code is written as four bytes, which at the end would reach into another thread's text.
  const std::size_t most = symbols.size() - std::min(symbols.size(), sizeof(WordId));
  for (const Symbol symbol : symbols.first(most)) text = write_code(symbol, text);
  std::array<std::byte, sizeof(WordId)> code;
  for (const Symbol symbol : symbols.subspan(most))
    text = std::copy(code.data(), write_code(symbol, code.data()), text);
}

// Packs numbers into `bits` bits each, in their own memory, and zeroes the rest of that.
void pack(std::span<std::uint32_t> numbers, unsigned bits) {
  std::uint32_t* out = numbers.data();
  std::uint64_t held = 0;
  unsigned filled = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (i % (1 << 24) == 0) poll_interrupt();
    held |= std::uint64_t{numbers[i]} << filled;
    *out = held;
    filled += bits;
    out += filled / 32;
    held >>= filled & 32;
    filled %= 32;
  }
  if (filled > 0) *out++ = held;
  std::fill(out, std::to_address(numbers.end()), 0);
}

// `boundaries` and `line_ends` count symbols.
template <class Symbol>
ShardImage shard_image(std::span<const Symbol> symbols, std::span<const std::uint32_t> boundaries,
                       std::span<const std::uint32_t> line_ends, WordId words, unsigned threads) {
  const CodePositions positions(symbols, threads);
  const ShardHeader header{static_cast<std::uint32_t>(symbols.size()), positions[symbols.size()],
                           static_cast<std::uint32_t>(boundaries.size() - 1),
                           static_cast<std::uint32_t>(line_ends.size())};
  const ShardOffsets offsets(header);
  // The suffixes are sorted where they will lie, since fresh memory is slow to get.
  const Pages pages(
      std::max(offsets.size, offsets.suffixes + symbols.size() * sizeof(std::uint32_t)));
  std::byte* image = pages.bytes().data();
  const std::span order(reinterpret_cast<std::uint32_t*>(image + offsets.suffixes), symbols.size());
  sort_suffixes(symbols, words, order.data(), threads);
  std::memcpy(image, &header, sizeof header);
  const auto position = [&](std::uint32_t symbol) { return positions[symbol]; };
  std::ranges::transform(boundaries, reinterpret_cast<std::uint32_t*>(image + offsets.boundaries),
                         position);
  std::ranges::transform(line_ends, reinterpret_cast<std::uint32_t*>(image + offsets.line_ends),
                         position);
  parallel_runs(
      symbols.size(), kSymbolsInTask, threads, [&](std::size_t first, std::size_t end, unsigned) {
        write_text(symbols.subspan(first, end - first), image + offsets.text + positions[first]);
        dispatch([&](auto) {
          pipeline(
              end - first, [&](std::size_t i) { return positions.address(order[first + i]); },
              [&](std::size_t i) { order[first + i] = positions[order[first + i]]; });
        });
      });
  pack(order, header.position_bits());
  const Shard shard({image, offsets.size});
  auto* samples = reinterpret_cast<std::uint64_t*>(image + offsets.samples);
  parallel_runs(header.samples(), kSymbolsInTask, threads,
                [&](std::size_t first, std::size_t end, unsigned) {
                  for (; first < end; ++first)
                    samples[first] = load_key(shard.text(shard.position(first * kSampling)));
                });
  SampleTree(header.samples()).complete(samples, header.samples());
  return {pages, {image, offsets.size}};
}

// The chunk of a block's tokens. It is empty if all the block's documents are.
Chunk tokens_of(const Chunk& block, std::span<const Chunk> all_tokens) {
  const auto found =
      std::ranges::lower_bound(all_tokens, block.label.sequence, {},
                               [](const Chunk& chunk) { return chunk.label.sequence; });
  return found != all_tokens.end() && found->label.sequence == block.label.sequence ? *found
                                                                                    : Chunk{};
}

// Where a block's symbols, documents and line ends start in its shard.
struct BlockPlace {
  std::size_t symbol = 1, document = 1, line_end = 0;
};

template <class Symbol>
ShardImage shard_of_blocks(Store& store, std::span<const Chunk> blocks, WordId words,
                           unsigned threads) {
  const std::vector<Chunk> all_tokens = store.chunks(channels::kTokens[0]);
  std::vector<Chunk> tokens;
  std::vector<Array<std::uint32_t>> sentences(blocks.size());
  std::vector<BlockPlace> places(1);
  for (const Chunk& block : blocks) {
    Array<std::uint32_t>& counts = sentences[tokens.size()];
    counts.resize(block.size / sizeof(std::uint32_t));
    store.read_bytes(block, 0, std::as_writable_bytes(std::span(counts)));
    tokens.push_back(tokens_of(block, all_tokens));
    const std::size_t lines = std::reduce(counts.begin(), counts.end(), std::size_t{0});
    const BlockPlace last = places.back();
    places.push_back({last.symbol + tokens.back().size / sizeof(Token) - 2 * lines + counts.size(),
                      last.document + counts.size(),
                      last.line_end + lines - (counts.size() - std::ranges::count(counts, 0U))});
  }
  if (places.back().symbol > kMostShardSymbols) throw std::length_error("a shard is too large");

  const PagedArray<Symbol> symbols(places.back().symbol);
  const PagedArray<std::uint32_t> boundaries(places.back().document),
      line_ends(places.back().line_end);
  symbols[0] = kBoundary;
  std::vector readers(threads, TokenReader(store, 0));
  parallel_for(blocks.size(), threads, [&](std::size_t i, unsigned worker) {
    auto [at, document, line_end] = places[i];
    const std::size_t size = tokens[i].size / sizeof(Token);
    const Token* token = size == 0 ? nullptr : readers[worker].read(tokens[i], 0, size).data();
    for (const std::uint32_t lines : sentences[i]) {
      for (std::uint32_t line = 0; line < lines; ++line, ++token) {
        if (line > 0) line_ends[line_end++] = at;
        while (*++token != kBoundary) symbols[at++] = *token;
      }
      symbols[boundaries[document++] = at++] = kBoundary;
    }
  });
  readers.clear();
  sentences.clear();
  return shard_image<Symbol>(symbols, boundaries, line_ends, words, threads);
}

template <class Symbol>
ShardImage lines_as_documents(const Shard& shard, const std::vector<bool>& ends_line, WordId space,
                              unsigned threads) {
  const PagedArray<Symbol> symbols(std::size_t{shard.header().symbols} + shard.line_ends().size() +
                                   3);
  Array<std::uint32_t> boundaries;
  std::size_t size = 0;
  const auto end_line = [&] {
    while (size > 1 && symbols[size - 1] == space) --size;
    if (size > 0 && symbols[size - 1] == kBoundary) return;
    boundaries.push_back(size);
    symbols[size++] = kBoundary;
    if (boundaries.size() % 4096 == 0) poll_interrupt();
  };
  end_line();
  auto line_ends = shard.line_ends();
  shard.for_each_token(1, shard.header().text_bytes, [&](std::uint32_t position, WordId id) {
    for (; !line_ends.empty() && line_ends[0] <= position; line_ends = line_ends.subspan(1))
      end_line();
    if (id >= ends_line.size() || size + 2 > symbols.size())
      throw FormatError("the index is damaged");
    if (ends_line[id]) return end_line();
    if (id != space || symbols[size - 1] != kBoundary) symbols[size++] = id;
  });
  if (size == 1) symbols[size++] = kUnknown;  // a shard needs a document
  end_line();
  if (size > kMostShardSymbols) throw std::length_error("a shard is too large");
  return shard_image<Symbol>({symbols.data(), size}, boundaries, {}, ends_line.size(), threads);
}

bool has_short_ids(WordId words) { return words <= 1 << 16; }

}  // namespace

void write_documents(Store& store, Sender block, std::string_view file,
                     std::span<const std::uint32_t> sentences) {
  if (sentences.empty()) return;
  store.write(kDocuments[0], sentences, {{block}});
  store.write(kFileNames[0], std::string(file) + '\n', {{block}});
}

std::vector<BlockOfDocuments> list_blocks(Store& store) {
  const std::vector<Chunk> all_tokens = store.chunks(channels::kTokens[0]);
  std::vector<BlockOfDocuments> blocks;
  for (ChunkReader names(store, kFileNames[0]); const Chunk& block : store.chunks(kDocuments[0])) {
    const Array<char> name = names.next();
    const std::uint64_t documents = block.size / sizeof(std::uint32_t);
    blocks.push_back({{name.begin(), name.end() - 1},
                      documents,
                      documents + tokens_of(block, all_tokens).size / sizeof(Token)});
    poll_interrupt();
  }
  return blocks;
}

ShardImage build_shard(Store& store, std::size_t first, std::size_t end, WordId words,
                       unsigned threads) {
  const std::vector<Chunk> all = store.chunks(kDocuments[0]);
  if (first >= end || end > all.size()) throw std::out_of_range("the corpus has no such blocks");
  const std::span blocks(&all[first], end - first);
  return has_short_ids(words) ? shard_of_blocks<std::uint16_t>(store, blocks, words, threads)
                              : shard_of_blocks<std::uint32_t>(store, blocks, words, threads);
}

ShardImage shard_of_lines(const Shard& shard, std::span<const WordId> feeds, WordId space,
                          WordId words, unsigned threads) {
  std::vector<bool> ends_line(words);
  ends_line.at(kBoundary) = true;
  for (const WordId id : feeds) ends_line.at(id) = true;
  return has_short_ids(words) ? lines_as_documents<std::uint16_t>(shard, ends_line, space, threads)
                              : lines_as_documents<std::uint32_t>(shard, ends_line, space, threads);
}

}  // namespace hashgram::index
