// Runs the tasks of a stage on threads, whether the build trains, counts or imports.
#pragma once

#include <functional>

#include "stages/job.hpp"

namespace hashgram {

using StageTask = std::function<void(std::uint32_t index, ShuffleBuffer& buffer)>;
using TasksDone = std::function<void(std::size_t)>;

enum class ShardOrder : std::uint8_t { kAny, kParentsFirst, kChildrenFirst };

// Divides the shards into waves. The tasks of one wave may run anywhere and at the same time, but
// only after the wave before has finished.
std::vector<Range> shard_waves(const BuildJob& job, ShardOrder order);

// Runs some tasks of one wave. `progress` is called on the caller's thread.
void run_tasks(const BuildJob& job, Range tasks, unsigned threads, const StageTask& task,
               const TasksDone& progress = {});

// Runs a task for every shard.
void run_stage(const BuildJob& job, ShardOrder order, unsigned threads, const StageTask& task);

}  // namespace hashgram
