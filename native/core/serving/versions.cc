#include "core/serving/versions.h"

#include <utility>

namespace gateway {

Versions::~Versions() {
  end_waits(closed(Code::kFailedPrecondition));
  release(current_.hold);
}

void Versions::end_waits(const Error& error) {
  for (const auto& each : std::exchange(waiting_, {})) {
    if (const auto job = each.lock()) job->end({.error = error});
  }
}

HoldId Versions::swap(Version next) {
  const std::lock_guard lock(mutex_);
  {
    const Lease model(next.hold);
    model->count_in(meters_);
    default_key_ = model->default_key();
    bound_ = model.scheduler().bound();
    timeout_ms_ = model.scheduler().timeout_ms();
  }
  const HoldId before = std::exchange(current_, std::move(next)).hold;
  end_waits({Code::kSuperseded, ""});
  return std::exchange(is_vacant_, false) ? 0 : before;
}

HoldId Versions::vacate(std::string failure) {
  const std::lock_guard lock(mutex_);
  failure_ = std::move(failure);
  if (!failure_.empty()) end_waits({Code::kUnavailable, failure_});
  return std::exchange(is_vacant_, true) ? 0 : current_.hold;
}

std::shared_ptr<Job> Versions::sit_out_gap(const std::optional<std::string>& key,
                                           const CallOptions& options) {
  // The members go in the order that lets the bound outlive its place.
  struct Seat {
    std::shared_ptr<Meter> meter;
    std::shared_ptr<Bound> bound;
    Bound::Place place;
  };
  const std::lock_guard lock(mutex_);
  if (!is_vacant_) return nullptr;
  const auto found = meters_.find(key.value_or(default_key_));
  const auto seat = std::make_shared<Seat>();
  if (found != meters_.end()) seat->meter = found->second;
  seat->bound = bound_;
  Terms terms = terms_of(options, timeout_ms_);
  terms.meter = seat->meter.get();
  if (terms.meter) terms.meter->began();
  const auto job = std::make_shared<Job>(terms, std::weak_ptr<Lane>(), seat);
  try {
    if (!failure_.empty()) throw Error(Code::kUnavailable, failure_);
    seat->place = bound_->take(0, terms.timeout_ms == 0 && options.manner != Manner::kAsync);
    if (waiting_.size() == waiting_.capacity()) {
      std::erase_if(waiting_, [](const auto& each) { return each.expired(); });
    }
    waiting_.push_back(job);
    job->set_alarm();
  } catch (const std::exception& error) {
    job->end({.error = current_error()}, dynamic_cast<const Refusal*>(&error) != nullptr);
  }
  return job;
}

void Versions::describe(std::string description) {
  const std::lock_guard lock(mutex_);
  current_.description = std::move(description);
}

Versions::Version Versions::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

std::shared_ptr<Meter> Versions::meter(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  return meters_.at(key);
}

}  // namespace gateway
