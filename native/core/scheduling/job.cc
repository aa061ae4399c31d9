#include "core/scheduling/job.h"

#include <algorithm>

#include "core/scheduling/alarms.h"
#include "core/scheduling/queue.h"
#include "core/tf/runtime.h"

namespace gateway {
namespace {

// Neither host can wake a native wait when its thread is interrupted, so the waiter looks.
constexpr auto kBetweenLooks = std::chrono::milliseconds(5);

Error lateness(const Terms& terms) {
  return {Code::kDeadlineExceeded, "The call was stopped at its deadline of " +
                                       std::to_string(terms.timeout_ms) +
                                       " ms. Allow it more time, or give it less work."};
}

void count(Meter& meter, const Outcome& outcome, bool is_refusal, Clock::duration time) {
  if (!outcome.error) return meter.succeeded(time);
  meter.failed(outcome.error->code(), is_refusal);
}

}  // namespace

Error interruption() { return {Code::kCancelled, "The call was interrupted."}; }

bool Job::assign(std::weak_ptr<Queue> queue, std::shared_ptr<const void> lease,
                 std::shared_ptr<const Layout> layout) {
  const std::lock_guard lock(mutex_);
  if (has_ended()) return false;
  queue_ = std::move(queue);
  lease_.swap(lease);
  layout_ = std::move(layout);
  return true;
}

std::shared_ptr<const Layout> Job::layout() {
  const std::lock_guard lock(mutex_);
  return layout_;
}

void Job::end(Outcome outcome, bool is_refusal) {
  if (is_claimed_.exchange(true)) return;
  const auto now = Clock::now();
  const Code code = outcome.error ? outcome.error->code() : Code::kInternal;
  if ((code == Code::kDeadlineExceeded || code == Code::kCancelled) && now >= terms.deadline()) {
    outcome.error =
        lateness(terms);  // in place of the words of TensorFlow or the cancellation hook
  }
  if (has_alarm_) clear_alarm(*this);
  if (terms.meter) count(*terms.meter, outcome, is_refusal, now - terms.start);
  std::unique_lock lock(mutex_);
  auto lease = std::move(lease_);
  lock.unlock();
  lease.reset();  // which may free the model
  lock.lock();
  outcome_ = std::move(outcome);
  const auto mailbox = std::move(mailbox_);
  const Ticket ticket = ticket_;
  lock.unlock();
  ended_.notify_one();
  if (mailbox) mailbox->post(ticket);
}

// Its place is given up first, so that the caller's next call finds it free.
void Job::abandon(Error error) {
  if (has_ended() || forked()) return;
  std::unique_lock lock(mutex_);
  const auto queue = queue_.lock();
  lock.unlock();
  if (queue) queue->withdraw(*this);
  end({.error = std::move(error)});
}

void Job::cancel() { abandon(interruption()); }

void Job::expire() { abandon(lateness(terms)); }

void Job::set_alarm() {
  if (terms.timeout_ms == 0) return;
  has_alarm_ = true;
  try {
    gateway::set_alarm(shared_from_this());
  } catch (const std::exception&) {
    abandon(current_error());
  }
  if (has_ended()) clear_alarm(*this);
}

void Job::announce(std::shared_ptr<Mailbox> mailbox, Ticket ticket) {
  const std::lock_guard lock(mutex_);
  if (outcome_) return mailbox->post(ticket);
  mailbox_ = std::move(mailbox);
  ticket_ = ticket;
}

bool Job::ends_by(Clock::time_point time) {
  std::unique_lock lock(mutex_);
  return ended_.wait_until(lock, time, [&] { return outcome_.has_value(); });
}

std::vector<Output> Job::wait(const std::function<bool()>& interrupted) {
  const Clock::time_point deadline = terms.deadline();
  while (!has_ended() &&
         !ends_by(interrupted ? std::min(deadline, Clock::now() + kBetweenLooks) : deadline)) {
    if (Clock::now() >= deadline) {
      expire();
    } else if (interrupted && interrupted()) {
      cancel();
    }
    refuse_if_forked();  // a signal handler may fork
  }
  ends_by(kNever);
  if (outcome_->error) throw *outcome_->error;
  return std::move(outcome_->outputs);
}

}  // namespace gateway
