#pragma once

#include <cstddef>
#include <functional>

namespace hashgram {

// Runs task(0) ... task(count - 1) on up to `threads` threads, the caller's among them, and
// rethrows the first exception. No thread outlives the call, so the process can fork afterwards.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& task);

// The same, telling each task which thread runs it. Worker 0 is the caller.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t, unsigned worker)>& task);

// The same over the indices below `size`, in runs of `run`: task(first, end, worker).
void parallel_runs(std::size_t size, std::size_t run, unsigned threads,
                   const std::function<void(std::size_t, std::size_t, unsigned worker)>& task);

// The host's way to stop long work: a function that throws if the user asked for that.
void set_interrupt_check(void (*check)());

// Runs the host's check, at most ten times a second. parallel_for calls it between tasks.
void poll_interrupt();

}  // namespace hashgram
