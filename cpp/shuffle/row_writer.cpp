#include "shuffle/row_writer.hpp"

#include <algorithm>

namespace hashgram {
namespace {

constexpr std::size_t kSmallestRun = 80;  // in cells; enough for a row of the highest order

}  // namespace

ShuffleBuffer::ShuffleBuffer(Store& store, std::size_t partitions, std::size_t capacity)
    : store_(&store),
      capacity_(capacity),
      cursors_(partitions),
      runs_(partitions),
      // A run takes an odd number of cache lines, so that the cursors do not all fall into one
      // cache set.
      run_cells_(
          std::clamp<std::size_t>(capacity / sizeof(Token) / partitions / 8, kSmallestRun, 1024) /
              32 * 32 +
          16) {}

void ShuffleBuffer::begin(const Stream& stream, unsigned width) {
  if (stream == stream_) return;
  flush();
  stream_ = stream;
  width_ = width;
  flushes_ = 0;
}

void ShuffleBuffer::start_run(std::uint32_t partition) {
  const std::size_t run_bytes = run_cells_ * sizeof(Token);
  if (pool_.bytes().empty()) pool_ = Pages(std::max(capacity_, run_bytes));
  if ((runs_used_ + 1) * run_bytes > pool_.bytes().size()) flush();
  Token* run = reinterpret_cast<Token*>(pool_.bytes().data()) + runs_used_++ * run_cells_;
  runs_[partition].push_back(run);
  cursors_[partition] = {run, run + (run_cells_ - kSlack) / width_ * width_};
}

void ShuffleBuffer::flush() {
  if (runs_used_ == 0) return;
  const std::size_t full = (run_cells_ - kSlack) / width_ * width_;
  Array<Token> cells;
  for (std::uint32_t partition = 0; partition < cursors_.size(); ++partition) {
    std::vector<Token*>& runs = runs_[partition];
    if (runs.empty()) continue;
    cells.resize((runs.size() - 1) * full + (cursors_[partition].next - runs.back()));
    for (std::size_t i = 0; i < runs.size(); ++i) {
      std::copy_n(runs[i], std::min(full, cells.size() - i * full), &cells[i * full]);
    }
    store_->write_bytes({stream_.channel, partition}, {{stream_.sender, flushes_}, stream_.length},
                        std::as_bytes(std::span(cells)));
    runs.clear();
    cursors_[partition] = {};
  }
  runs_used_ = 0;
  ++flushes_;
}

}  // namespace hashgram
