#include "core/serving/holds.h"

#include <condition_variable>
#include <utility>

#include "core/serving/versions.h"
#include "core/tf/runtime.h"
#include "core/util/immortal.h"

namespace gateway {

// Holds lie in a table, whose entries are reused and never freed. An id is a generation and an
// index, so a stale one finds an entry of a later generation, not freed memory.
struct alignas(64) Hold {
  std::atomic<uint64_t> state{uint64_t{1} << 32};  // generation (32 bits), open (1), leases (31)
  std::shared_ptr<Scheduler> model;
  std::shared_ptr<Versions> versions;  // in place of a model
  uint32_t index = 0;
  Hold* next_free = nullptr;
};

namespace {

constexpr uint64_t kGeneration = ~uint64_t{0} << 32;
constexpr uint64_t kOpen = uint64_t{1} << 31;
constexpr uint64_t kLeases = kOpen - 1;

using Freed = std::shared_future<void>;

// Keeps all the holds of the process. Its mutex guards opening and recycling an entry, not leases.
struct Table {
  std::mutex mutex;
  std::condition_variable recycled;
  StableTable<Hold> holds;
  Hold* free = nullptr;
  std::map<HoldId, Freed> draining;  // closed holds whose models a worker still has
};
Immortal<Table> immortal;
Table& table = immortal.value;

Hold* find(HoldId id) { return table.holds.find(static_cast<uint32_t>(id)); }

// An open hold counts as one lease on itself, so that the count reaches zero only after closing.
HoldId open(std::shared_ptr<Scheduler> model, std::shared_ptr<Versions> versions) {
  const std::lock_guard lock(table.mutex);
  Hold* hold = table.free;
  if (hold != nullptr) {
    table.free = hold->next_free;
  } else {
    const uint32_t index = table.holds.append([](Hold&) {});
    hold = table.holds.find(index);
    hold->index = index;
  }
  hold->model = std::move(model);
  hold->versions = std::move(versions);
  return ((hold->state |= kOpen | 1) & kGeneration) | hold->index;
}

// Adds `change` to the state, and returns true, if the hold is open.
bool update_if_open(Hold* hold, HoldId id, uint64_t change) {
  if (hold == nullptr) return false;
  uint64_t state = hold->state.load();
  while ((state & ~kLeases) == ((id & kGeneration) | kOpen)) {
    if (hold->state.compare_exchange_weak(state, state + change)) return true;
  }
  return false;
}

LeasedHold lease(HoldId id, Code code_if_closed) {
  refuse_if_forked();
  Hold* hold = find(id);
  if (update_if_open(hold, id, 1)) return LeasedHold(hold);
  throw closed(code_if_closed);
}

bool is_recycled(HoldId id) { return ((find(id)->state ^ id) & kGeneration) != 0; }

// Returns the scheduler of the version that a hold serves, or null if it has none.
std::shared_ptr<Scheduler> scheduler_of(const Hold& hold) {
  if (!hold.versions) return hold.model;
  const HoldId current = hold.versions->current().hold;
  if (!update_if_open(find(current), current, 1)) return nullptr;
  return LeasedHold(find(current))->model;
}

// Lets go of a hold's model. If that was the last hold, returns when the model will have been
// freed.
Freed empty(Hold& hold) {
  std::shared_ptr<Scheduler> scheduler = scheduler_of(hold);
  const Freed freed = scheduler ? scheduler->freed() : Freed();
  const std::weak_ptr<Scheduler> watched = scheduler;
  scheduler.reset();
  hold.model.reset();
  hold.versions.reset();
  return watched.expired() ? freed : Freed();
}

LeasedHold again(const LeasedHold& leased) {
  if (leased) ++leased->state;
  return LeasedHold(leased.get());
}

}  // namespace

void EndLease::operator()(Hold* hold) const {
  if ((--hold->state & kLeases) != 0) return;
  const Freed freed = empty(*hold);
  const std::lock_guard lock(table.mutex);
  if (freed.valid()) table.draining.emplace((hold->state & kGeneration) | hold->index, freed);
  std::erase_if(table.draining, [](const auto& each) {
    return each.second.wait_for(Clock::duration::zero()) == std::future_status::ready;
  });
  hold->state += uint64_t{1} << 32;
  hold->next_free = std::exchange(table.free, hold);
  table.recycled.notify_all();
}

HoldId load(const Plan& plan) {
  refuse_if_forked();
  return open(std::make_shared<Scheduler>(plan), nullptr);
}

HoldId hold_watched(std::shared_ptr<Versions> versions) {
  return open(nullptr, std::move(versions));
}

HoldId another(HoldId id) {
  const LeasedHold hold = lease(id, Code::kFailedPrecondition);
  return open(hold->model, hold->versions);
}

void cancel_runs(HoldId id) {
  if (update_if_open(find(id), id, 1)) LeasedHold(find(id))->model->model().cancel();
}

Error closed(Code code) { return {code, "The model is closed. Load it again to call it."}; }

std::vector<int64_t> read_meter(HoldId id, const std::string& key) {
  const LeasedHold hold = lease(id, Code::kFailedPrecondition);
  if (hold->versions) return hold->versions->meter(key)->read();
  const Model& model = hold->model->model();
  return model.meter(model.signature(key)).read();
}

std::shared_ptr<Versions> versions_of(HoldId id) {
  return lease(id, Code::kFailedPrecondition)->versions;
}

void release(HoldId id) {
  if (forked()) return;  // deleting the session would wait for threads that are not here
  Hold* hold = find(id);
  if (update_if_open(hold, id, -kOpen)) EndLease()(hold);
}

void close(HoldId id, const std::function<bool()>& interrupted) {
  release(id);
  if (find(id) == nullptr || forked()) return;
  constexpr auto kBetweenLooks = std::chrono::milliseconds(20);
  Freed freed;
  const auto is_idle = [&] {
    std::unique_lock lock(table.mutex);
    if (!table.recycled.wait_for(lock, kBetweenLooks, [&] { return is_recycled(id); }))
      return false;
    if (const auto found = table.draining.find(id); found != table.draining.end())
      freed = found->second;
    return true;
  };
  while (!is_idle() ||
         (freed.valid() && freed.wait_for(kBetweenLooks) != std::future_status::ready)) {
    if (interrupted && interrupted()) return;
  }
}

void retire(HoldId version) {
  const std::shared_ptr<Scheduler> freed_here = lease(version, Code::kInternal)->model;
  release(version);
  std::unique_lock lock(table.mutex);
  table.recycled.wait_for(lock, std::chrono::seconds(1), [&] { return is_recycled(version); });
}

Lease::Lease(HoldId id, HoldId version)
    : hold_(lease(id, Code::kFailedPrecondition)),
      version_(hold_->versions ? lease(version, Code::kSuperseded) : nullptr),
      scheduler_((version_ ? version_ : hold_)->model.get()) {}

Lease::Lease(const Lease& other)
    : hold_(again(other.hold_)), version_(again(other.version_)), scheduler_(other.scheduler_) {}

HoldId Lease::hold_version() const { return open((version_ ? version_ : hold_)->model, nullptr); }

Reply Lease::call(RouteId id, std::span<const Argument> arguments,
                  const CallOptions& options) const {
  constexpr uint64_t kItselfAndThisCall = 2;
  const uint64_t leases = hold_->state.load(std::memory_order_relaxed) & kLeases;
  return scheduler_->call(id, arguments, options, leases > kItselfAndThisCall,
                          [this] { return std::make_shared<const Lease>(*this); });
}

}  // namespace gateway
