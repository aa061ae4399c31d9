// Tells a binding which of its jobs have ended. The core's threads only post here, so none of them
// ever runs a user's code or waits for it.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>

#include "core/util/clock.h"

namespace gateway {

// A binding knows a job by this number, which is never zero.
using Ticket = uint64_t;

// Queues tickets. It is thread-safe.
class Mailbox {
 public:
  ~Mailbox();

  void post(Ticket ticket);

  // Returns the oldest ticket, or zero if none comes in that time.
  Ticket take(Clock::duration patience);

  // Returns a file descriptor that is readable while there are tickets, for an event loop. It is
  // asked for before any is posted.
  int descriptor();

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Ticket> tickets_;
  int descriptor_ = -1;
};

}  // namespace gateway
