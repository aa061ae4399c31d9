// A job is a call that its caller has handed over. It ends once: with its answer, with an error, or
// because the caller has given up, whichever comes first.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/scheduling/mailbox.h"
#include "core/scheduling/meter.h"
#include "core/session/route.h"
#include "core/util/clock.h"
#include "core/values/feeds.h"

namespace gateway {

class Queue;

// Holds what came of a call.
struct Outcome {
  std::vector<Output> outputs = {};
  std::optional<Error> error = {};
};

// Says what a caller has asked of a call, apart from its inputs.
struct Terms {
  Clock::time_point start = {};
  int64_t timeout_ms = 0;        // none if zero
  std::string run_options = {};  // serialized RunOptions
  Meter* meter = nullptr;
  std::shared_ptr<Trace> trace = {};

  Clock::time_point deadline() const {
    return timeout_ms > 0 ? start + std::chrono::milliseconds(timeout_ms) : kNever;
  }
};

// Is shared by a queue, which runs it, and a binding, which waits for it. It is thread-safe.
class Job : public std::enable_shared_from_this<Job> {
 public:
  explicit Job(Terms asked) : terms(std::move(asked)) {}

  const Terms terms;

  // Says where the job waits, which it may change once. It keeps `lease` until it ends. Returns
  // false, and keeps nothing, if it has ended already.
  bool assign(std::weak_ptr<Queue> queue, std::shared_ptr<const void> lease,
              std::shared_ptr<const Layout> layout = {});

  // Returns the layout that it was assigned, if any.
  std::shared_ptr<const Layout> layout();

  // These end the job and count it, unless it has ended already.
  void end(Outcome outcome, bool is_refusal = false);
  void refuse(const Error& error) { end({.error = error}, true); }
  bool has_ended() const { return is_claimed_; }

  // These end it at once. If it has not begun it never will, and if it can be stopped it is.
  void cancel();
  void expire();

  // Has it expire at its deadline, though no thread waits for it.
  void set_alarm();

  // Has the ticket posted when the job ends, or now if it has.
  void announce(std::shared_ptr<Mailbox> mailbox, Ticket ticket);

  // Waits until the job ends or its deadline comes, and cancels it once `interrupted`, if that is
  // given, returns true. Then returns its outputs or throws its error. It is called once.
  std::vector<Output> wait(const std::function<bool()>& interrupted = {});

 private:
  void abandon(Error error);
  bool ends_by(Clock::time_point time);

  std::atomic<bool> is_claimed_{false};  // by the thread that ends it
  std::atomic<bool> has_alarm_{false};

  std::mutex mutex_;  // guards what follows
  std::condition_variable ended_;
  std::weak_ptr<Queue> queue_;
  std::shared_ptr<const void> lease_;
  std::shared_ptr<const Layout> layout_;
  std::optional<Outcome> outcome_;
  std::shared_ptr<Mailbox> mailbox_;
  Ticket ticket_ = 0;
};

// Returns the error of a call that was interrupted or cancelled.
Error interruption();

}  // namespace gateway
