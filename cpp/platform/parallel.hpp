#pragma once

#include <cstddef>
#include <functional>

namespace hashgram {

// Runs task(0) ... task(count - 1) on up to `threads` threads, the caller's among them, and
// rethrows the first exception. No thread outlives the call, so the process can fork afterwards.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& task);

// Does the same, and tells each task which thread runs it. Worker 0 is the caller.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t, unsigned worker)>& task);

// Divides the indices below `size` into runs of length `run`, and calls task(first, end, worker)
// for each.
void parallel_runs(std::size_t size, std::size_t run, unsigned threads,
                   const std::function<void(std::size_t, std::size_t, unsigned worker)>& task);

// Lets the host program stop long work. `check` should throw if the user has asked to stop.
void set_interrupt_check(void (*check)());

// Runs the host's check, at most ten times a second. parallel_for calls it between tasks.
void poll_interrupt();

}  // namespace hashgram
