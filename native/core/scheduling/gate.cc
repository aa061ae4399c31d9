#include "core/scheduling/gate.h"

#include "core/util/error.h"

namespace gateway {

void Gate::Leave::operator()(Gate* gate) const {
  const std::lock_guard lock(gate->mutex_);
  --gate->inside_;
  if (gate->exclusive_ > 0) gate->changed_.notify_all();
  gate->exclusive_ -= was_alone;
}

Gate::Pass Gate::enter(Clock::time_point deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_until(lock, stop, deadline, [&] { return exclusive_ == 0; })) {
    throw Error(stop.stop_requested() ? Code::kCancelled : Code::kDeadlineExceeded,
                "The call was given up.");
  }
  ++inside_;
  return Pass(this, {false});
}

Gate::Pass Gate::enter_alone(Clock::duration patience) {
  std::unique_lock lock(mutex_);
  ++exclusive_;
  if (!changed_.wait_for(lock, patience, [&] { return inside_ == 0; })) {
    --exclusive_;
    changed_.notify_all();
    return nullptr;
  }
  ++inside_;
  return Pass(this, {true});
}

}  // namespace gateway
