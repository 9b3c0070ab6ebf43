// Finds out by timing whether random reads of a large table should be prefetched with Reuse::kNone.
//
// In a virtual machine, most of the cost of a random read is the walk through the page tables.
// Lines that bypass the last-level cache leave those tables in it. That takes a quarter off the
// time on some processors, while others lose the table's own frequent lines.
#pragma once

#include <array>
#include <atomic>
#include <chrono>

#include "platform/memory.hpp"

namespace hashgram {

// Threads may share it.
class ReuseTrial {
 public:
  // Calls read(hint), which makes `count` reads among so many `bytes`. The hint's type holds a
  // Reuse.
  template <class Read>
  void run(std::size_t bytes, std::size_t count, const Read& read) const {
    const bool is_large = bytes > kFarBeyondCache;
    const bool is_timed = is_large && count >= kFewestTimed && round_ < kRounds;
    const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point{};
    if (is_large && hint_ == Reuse::kNone)
      read(std::integral_constant<Reuse, Reuse::kNone>{});
    else
      read(std::integral_constant<Reuse, Reuse::kLikely>{});
    if (is_timed) record(count, std::chrono::nanoseconds(Clock::now() - start).count());
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t kFarBeyondCache = 64 << 20;
  static constexpr std::size_t kFewestTimed = 256;  // reads, which dwarf the clock's own cost
  // The hints take turns. A round is long enough to replace all that a cache holds.
  static constexpr unsigned kRounds = 6;
  static constexpr std::uint64_t kRoundReads = 1 << 20;

  // Each hint is judged by its best round, since page faults and other programs only add time.
  void record(std::uint64_t reads, std::uint64_t nanoseconds) const {
    nanoseconds_ += nanoseconds;
    const std::uint64_t before = reads_.fetch_add(reads);
    if (before / kRoundReads == (before + reads) / kRoundReads) return;
    const unsigned round = round_++;
    auto& best = best_[round % 2];
    best = std::min(best.load(), nanoseconds_.exchange(0));
    const bool bypasses = round + 1 < kRounds ? round % 2 == 0 : best_[1] < best_[0];
    hint_ = bypasses ? Reuse::kNone : Reuse::kLikely;
  }

  mutable std::atomic<Reuse> hint_{Reuse::kLikely};
  mutable std::atomic<unsigned> round_{0};
  mutable std::atomic<std::uint64_t> reads_{0};
  mutable std::atomic<std::uint64_t> nanoseconds_{0};  // of this round
  mutable std::array<std::atomic<std::uint64_t>, 2> best_{UINT64_MAX, UINT64_MAX};
};

}  // namespace hashgram
