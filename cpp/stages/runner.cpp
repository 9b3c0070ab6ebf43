#include "stages/runner.hpp"

#include <algorithm>
#include <atomic>

#include "platform/parallel.hpp"

namespace hashgram {

std::vector<Range> shard_waves(const BuildJob& job, ShardOrder order) {
  if (order == ShardOrder::kAny) return {{0, job.plan.size()}};
  std::vector<Range> depths = job.plan.depths();
  if (order == ShardOrder::kChildrenFirst) std::ranges::reverse(depths);
  return depths;
}

void run_tasks(const BuildJob& job, Range tasks, unsigned threads, const StageTask& task,
               const TasksDone& progress) {
  threads = std::clamp<std::size_t>(tasks.end - tasks.begin, 1, std::max(threads, 1U));
  std::vector<ShuffleBuffer> buffers;  // a buffer takes its memory only when it is first used
  while (buffers.size() < threads) buffers.push_back(job.make_buffer());
  std::atomic<std::size_t> done{0};
  parallel_for(tasks.end - tasks.begin, threads, [&](std::size_t offset, unsigned worker) {
    task(static_cast<std::uint32_t>(tasks.begin + offset), buffers[worker]);
    ++done;
    if (worker == 0 && progress) progress(done);
  });
  std::erase_if(buffers, [](const ShuffleBuffer& buffer) { return buffer.empty(); });
  parallel_for(buffers.size(), threads, [&](std::size_t worker) { buffers[worker].flush(); });
}

void run_stage(const BuildJob& job, ShardOrder order, unsigned threads, const StageTask& task) {
  for (const Range wave : shard_waves(job, order)) run_tasks(job, wave, threads, task);
}

}  // namespace hashgram
