// Chooses between the caller's thread and TensorFlow's pool, by timing real calls on each.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "core/util/clock.h"

namespace gateway {

// Makes that choice for one kind of call. A trial sends the next few calls to each side in turn,
// and the quicker side then gets them all until the next trial. It is thread-safe, and between
// trials it is only read.
class Pace {
 public:
  static constexpr int kTrialCalls = 16;

  // Says where one call is to run.
  struct Turn {
    bool on_caller;
    std::optional<int> sample;  // its place in a trial
  };

  Turn begin(Clock::time_point now);

  // Says where a call goes between trials.
  bool prefers_caller() const { return on_caller_.load(std::memory_order_relaxed); }

  // Reports how long a turn took, which every sample of a trial must do. A call that failed has no
  // time.
  void end(const Turn& turn, Clock::time_point now, std::optional<Clock::duration> time);

 private:
  void decide(Clock::time_point now);

  std::atomic<Clock::time_point> next_trial_{};
  std::atomic<bool> on_caller_{true};
  std::atomic<int> begun_{0};
  std::atomic<int> ended_{0};
  // These are ordered by the two counts above.
  std::array<Clock::duration, kTrialCalls> times_{};
  Clock::time_point trial_start_{};
  Clock::duration rest_{};
};

}  // namespace gateway
