#include "train/shuffle.hpp"

#include <algorithm>

#include "corpus/token_reader.hpp"
#include "platform/cpu.hpp"
#include "platform/parallel.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kRunTokens = 1 << 12;

}  // namespace

Array<Token> sample_corpus(const BuildJob& job, std::size_t rows, std::uint64_t out_of) {
  constexpr std::size_t kRun = 16;
  const std::size_t order = job.options.order;
  const std::uint64_t stride = std::max<std::uint64_t>(kRun, out_of * kRun / rows);
  TokenReader reader(*job.store, order - 1);
  Array<Token> sample;
  std::uint64_t random = 0;
  std::uint64_t next = 0;
  for (const Chunk& block : job.store->chunks(channels::kTokens[0])) {
    const std::size_t size = block.size / sizeof(Token);
    // The steps are uneven so that a periodic corpus is sampled fairly.
    for (; next < size; next += stride / 2 + ((random += kGoldenRatio) >> 16) % stride) {
      for (const Token& token :
           reader.read(block, next, std::min<std::size_t>(size, next + kRun))) {
        if (!opens_sentence(token)) sample.append(&token + 1 - order, &token + 1);
      }
    }
    next -= size;
    poll_interrupt();
  }
  return sample;
}

std::vector<Range> shuffle_tasks(const BuildJob& job, std::span<const Chunk> blocks) {
  std::vector<Range> tasks;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const std::uint64_t size = blocks[i].size * job.options.order;
    // With few shards, small tasks share out better among threads. With many, tasks must be large,
    // or their chunks would be tiny.
    const std::uint64_t limit =
        std::min<std::uint64_t>(job.buffer_bytes() * 7 / 8, job.plan.size() << 16);
    if (tasks.empty() || bytes + size > limit) {
      tasks.push_back({i, i});
      bytes = 0;
    }
    ++tasks.back().end;
    bytes += size;
  }
  return tasks;
}

void shuffle_text(const BuildJob& job, std::span<const Chunk> blocks, ShuffleBuffer& buffer) {
  const std::size_t order = job.options.order;
  TokenReader reader(*job.store, order - 1);
  Array<std::uint32_t> shards;
  const RowWriter writer(buffer, channels::kTextRows, order, blocks.front().label.sequence.sender);
  for (const Chunk& block : blocks) {
    const std::size_t size = block.size / sizeof(Token);
    for (std::size_t begin = 0; begin < size; begin += kRunTokens) {
      const auto tokens = reader.read(block, begin, std::min(size, begin + kRunTokens));
      shards.resize(tokens.size());
      job.plan.find_shards(tokens.data(), 1, shards);
      dispatch([&, writer](auto) {
        for (std::size_t i = 0; i < tokens.size(); ++i) {
          if (opens_sentence(tokens[i])) continue;
          writer.copy(shards[i], &tokens[i] + 1 - order);
        }
      });
      poll_interrupt();
    }
  }
  buffer.flush();
}

}  // namespace hashgram
