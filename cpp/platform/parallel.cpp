#include "platform/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <vector>

namespace hashgram {
namespace {

std::atomic<void (*)()> interrupt_check{nullptr};
// Only the host's own threads may call its check. Our helper threads watch this flag instead.
thread_local const std::atomic<bool>* helper_stop = nullptr;
constexpr std::chrono::milliseconds kPollInterval{100};

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void poll_interrupt() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point last = Clock::now();
  const auto check = interrupt_check.load();
  if (helper_stop != nullptr && *helper_stop) throw std::runtime_error("stopped");
  if (helper_stop != nullptr || check == nullptr) return;
  const auto now = Clock::now();
  if (now - last < kPollInterval) return;
  last = now;
  check();
}

void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& task) {
  parallel_for(count, threads, [&](std::size_t index, unsigned) { task(index); });
}

void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t, unsigned)>& task) {
  if (threads <= 1 || count <= 1) {
    for (std::size_t index = 0; index < count; ++index) {
      if (index > 0) poll_interrupt();
      task(index, 0);
    }
    return;
  }

  std::atomic<std::size_t> next{0};
  std::atomic<bool> stop{false};
  std::mutex mutex;
  std::condition_variable helper_done;
  std::size_t helpers_done = 0;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& body) {
    try {
      body();
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
      stop = true;
    }
  };
  const auto work = [&](unsigned worker) {
    for (std::size_t index = next++; index < count && !stop; index = next++) {
      poll_interrupt();
      task(index, worker);
    }
  };

  std::vector<std::thread> helpers;
  while (helpers.size() + 1 < std::min<std::size_t>(threads, count)) {
    try {
      helpers.emplace_back([&, worker = static_cast<unsigned>(helpers.size() + 1)] {
        helper_stop = &stop;
        guarded([&] { work(worker); });
        const std::scoped_lock lock(mutex);
        ++helpers_done;
        helper_done.notify_one();
      });
    } catch (const std::system_error&) {
      break;  // the system has no more threads to give; those running do all the tasks
    }
  }
  const auto all_done = [&] {
    std::unique_lock lock(mutex);
    return helper_done.wait_for(lock, kPollInterval,
                                [&] { return helpers_done == helpers.size(); });
  };
  guarded([&] {
    work(0);
    while (!all_done()) poll_interrupt();
  });
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

void parallel_runs(std::size_t size, std::size_t run, unsigned threads,
                   const std::function<void(std::size_t, std::size_t, unsigned)>& task) {
  parallel_for((size + run - 1) / run, threads, [&](std::size_t index, unsigned worker) {
    task(index * run, std::min(size, (index + 1) * run), worker);
  });
}

}  // namespace hashgram
