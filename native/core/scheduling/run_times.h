// The one estimate of how long a route's runs take. Every scheduling decision that depends on time
// reads it. docs/serving.md has the rules.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "core/util/clock.h"

namespace gateway {

// Keeps the recent run times of one route, by the cost of the inputs and by whether other runs were
// in progress. It is thread-safe and takes no lock.
class RunTimes {
  struct Cell;

 public:
  using Now = Clock::time_point (*)();

  // Now and then, this many runs alternate between the caller's thread and TensorFlow's pool.
  static constexpr uint32_t kTrialRuns = 16;

  // Stands for a run that has begun.
  struct Run {
    Cell* cell;
    uint32_t number;
    Clock::time_point start;
    bool on_pool;  // the thread to use, if the route leaves that choice open
  };

  explicit RunTimes(Now clock = Clock::now);

  Run begin(uint64_t cost, bool is_crowded);

  // Records a run that succeeded, and returns its time. A failure says nothing about the next run.
  Clock::duration end(const Run& run);

  // Returns the time of a run of this cost, or Clock::duration::max() before the first two runs.
  Clock::duration typical(uint64_t cost, bool is_crowded) const;

  // Returns a time that a run in a busy queue will at least take, or zero if none is known. Calls
  // are refused because of it, so it ignores old times: one slow period must not last for ever.
  Clock::duration at_least(uint64_t cost) const;

 private:
  using Ticks = std::chrono::duration<uint32_t, std::ratio<1, 10'000'000>>;  // zero is unknown

  struct Cell {
    std::atomic<uint32_t> begun{0};
    std::atomic<uint32_t> trial{0};  // the number of the first run of the next trial
    std::atomic<uint32_t> runs_between_trials{512};
    std::atomic<bool> on_pool{false};
    std::atomic<Ticks> typical{};            // the median of the last three runs
    std::atomic<Clock::time_point> until{};  // when `typical` becomes old
    std::array<std::atomic<Ticks>, kTrialRuns> times{};
  };

  static void end_trial(Cell& cell);

  const Now now_;
  std::vector<std::array<Cell, 2>> cells_;
};

}  // namespace gateway
