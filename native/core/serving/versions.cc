#include "core/serving/versions.h"

#include <utility>

namespace gateway {

// Is a call that waits for a version. Its job owns it, so a call that ends frees its inputs.
struct Versions::Waiter {
  std::weak_ptr<Job> job;
  RefId caller;
  std::optional<SelectorId> selector;
  std::vector<Argument> arguments;
  Manner manner;
  int64_t since = Trace::now();
  std::shared_ptr<Meter> meter = {};
  std::shared_ptr<Bound> bound = {};  // it must outlive the place
  Bound::Place place = {};

  void resume() {
    const auto waiting = job.lock();
    if (!waiting) return;
    if (!selector) return waiting->end({});
    place.reset();
    if (const auto& trace = waiting->terms.trace) trace->add(Trace::kAwaitVersion, since);
    try {
      Lease(caller).resume(waiting, *selector, arguments, manner);
    } catch (const std::exception& error) {
      waiting->end({.error = current_error()}, dynamic_cast<const Refusal*>(&error) != nullptr);
    }
  }
};

Versions::~Versions() {
  fail_waiters(closed());
  release(current_);
}

void Versions::fail_waiters(const Error& error) {
  for (const auto& each : std::exchange(waiters_, {})) {
    const auto waiter = each.lock();
    if (const auto job = waiter ? waiter->job.lock() : nullptr) job->end({.error = error});
  }
}

RefId Versions::swap(RefId next, int64_t number, std::string description) {
  std::unique_lock lock(mutex_);
  {
    const Lease model(next);
    model.set_version(number, serial_ + 1);
    model->count_in(meters_);
    default_key_ = model->default_key();
    bound_ = model.scheduler().bound();
    timeout_ms_ = model.scheduler().timeout_ms();
  }
  report_.version = std::move(description);
  ++serial_;
  const RefId previous = current_.exchange(next);
  const auto waiters = std::exchange(waiters_, {});
  lock.unlock();
  for (const auto& each : waiters) {
    if (const auto waiter = each.lock()) waiter->resume();
  }
  return previous;
}

RefId Versions::vacate(std::string failure) {
  const std::lock_guard lock(mutex_);
  failure_ = std::move(failure);
  if (!failure_.empty()) fail_waiters({Code::kUnavailable, failure_});
  return current_.exchange(0);
}

SelectorId Versions::select(const Selector& selector) {
  const std::lock_guard lock(mutex_);
  if (const auto found = ids_.find(selector); found != ids_.end()) return found->second;
  const SelectorId id = selectors_.append([&](Selected& made) { made.selector = selector; });
  ids_.emplace(selector, id);
  return id;
}

SelectorId Versions::resolve(SelectorId selector, uint32_t serial, Model& model) {
  Selected& selected = *selectors_.find(selector);
  if (const uint64_t known = selected.resolved; known >> 32 == serial) {
    return static_cast<SelectorId>(known);
  }
  const SelectorId own = model.select(selected.selector);
  selected.resolved = uint64_t{serial} << 32 | own;
  return own;
}

std::shared_ptr<Job> Versions::wait(RefId caller, std::optional<SelectorId> selector,
                                    std::span<const Argument> arguments,
                                    const CallOptions& options) {
  size_t bytes = 0;
  const auto waiter = std::make_shared<Waiter>(
      Waiter{{}, caller, selector, copy_of(arguments, bytes), options.manner});
  const std::lock_guard lock(mutex_);
  if (current_ != 0) return nullptr;
  if (selector && !selectors_.find(*selector)->selector.is_by_graph_names) {
    const auto found =
        meters_.find(selectors_.find(*selector)->selector.key.value_or(default_key_));
    if (found != meters_.end()) waiter->meter = found->second;
  }
  waiter->bound = bound_;
  Terms terms = terms_of(options, timeout_ms_);
  terms.meter = waiter->meter.get();
  if (terms.meter) terms.meter->began();
  const auto job = std::make_shared<Job>(terms);
  waiter->job = job;
  job->assign({}, waiter);
  try {
    if (!failure_.empty()) throw Error(Code::kUnavailable, failure_);
    waiter->place = bound_->take(bytes, terms.timeout_ms == 0 && options.manner != Manner::kAsync);
    if (waiters_.size() == waiters_.capacity()) {
      std::erase_if(waiters_, [](const auto& each) { return each.expired(); });
    }
    waiters_.push_back(waiter);
    job->set_alarm();
  } catch (const std::exception& error) {
    job->end({.error = current_error()}, dynamic_cast<const Refusal*>(&error) != nullptr);
  }
  return job;
}

std::shared_ptr<Meter> Versions::meter(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  return meters_.at(key);
}

Versions::Report Versions::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

void Versions::describe(std::string version) {
  const std::lock_guard lock(mutex_);
  report_.version = std::move(version);
}

void Versions::set_status(std::string status) {
  const std::lock_guard lock(mutex_);
  report_.status = std::move(status);
}

}  // namespace gateway
