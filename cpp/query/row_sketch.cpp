#include "query/row_sketch.hpp"

#include <array>

#include "platform/cpu.hpp"
#include "platform/streaming.hpp"

namespace hashgram {
namespace {

void add_shift(const RowSketch& sketch, std::size_t first, std::size_t count,
               float* __restrict out) {
  const float* __restrict base = sketch.base.data() + first;
  const float shift = sketch.shift;
  const float instead_of_nan = sketch.instead_of_nan;
  for (std::size_t i = 0; i < count; ++i)
    out[i] = std::isnan(base[i]) ? instead_of_nan : base[i] + shift;
}

}  // namespace

void RowSketch::write(float* row) const {
  dispatch([&](auto) { add_shift(*this, 0, base.size(), row); });
  for (const auto [column, value] : changes) row[column] = value;
}

// The row is made in blocks, each of which is finished in the first-level cache and then sent out.
void RowSketch::stream(float* row) const {
  constexpr std::size_t kLine = kCacheLine / sizeof(float);
  constexpr std::size_t kBlock = 256;
  constexpr std::uint32_t kNoChange = ~std::uint32_t{0};
  // Columns are counted from the start of the row's first cache line.
  const std::size_t skew = reinterpret_cast<std::uintptr_t>(row) / sizeof(float) % kLine;
  const std::size_t limit = skew + base.size();

  // Each block's changes are linked into a list, in their order.
  thread_local Array<std::uint32_t> links;
  const std::size_t blocks = limit / kBlock + 1;
  std::uint32_t* heads = links.room_for(blocks + changes.size());
  std::uint32_t* next = std::fill_n(heads, blocks, kNoChange);
  for (auto i = static_cast<std::uint32_t>(changes.size()); i-- > 0;)
    next[i] = std::exchange(heads[(changes[i].column + skew) / kBlock], i);

  dispatch([&](auto) {
    alignas(kCacheLine) std::array<float, kBlock> block;
    for (std::size_t start = 0; start < limit; start += kBlock) {
      const std::size_t first = std::max(start, skew);
      const std::size_t count = std::min(start + kBlock, limit) - first;
      const std::size_t column = first - skew;
      // With a constant count, the compiler unrolls the loop.
      count == kBlock ? add_shift(*this, column, kBlock, block.data())
                      : add_shift(*this, column, count, block.data());
      for (std::uint32_t i = heads[start / kBlock]; i != kNoChange; i = next[i])
        block[changes[i].column - column] = changes[i].value;
      if (count < kBlock) {
        std::copy_n(block.data(), count, row + column);
        continue;
      }
      const float* coming = base.data() + std::min(column + 2 * kBlock, base.size() - kBlock);
      for (std::size_t i = 0; i < kBlock; i += kLine) {
        prefetch(coming + i);
        stream_line(&block[i], row + column + i);
      }
    }
  });
  finish_streaming();
}

}  // namespace hashgram
