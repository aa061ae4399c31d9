// Lets many runs go on together, or one task alone.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>

#include "core/util/clock.h"

namespace gateway {

// Is a readers-writer lock whose waits can be given up. A task that waits to be alone holds back
// the runs that come after it. It is thread-safe, and must outlive its passes.
class Gate {
 public:
  struct Leave {
    bool was_alone;
    void operator()(Gate* gate) const;
  };
  using Pass = std::unique_ptr<Gate, Leave>;

  // Waits until no task is alone or wants to be. Throws at the deadline, or on a stop.
  Pass enter(Clock::time_point deadline, const std::stop_token& stop);

  // Waits until all others have left. Returns null if they have not in that time.
  Pass enter_alone(Clock::duration patience);

 private:
  std::mutex mutex_;  // guards what follows
  std::condition_variable_any changed_;
  int inside_ = 0;
  int exclusive_ = 0;  // the tasks that are alone, or wait to be
};

}  // namespace gateway
