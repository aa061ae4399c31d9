#include "core/serving/holds.h"

#include <condition_variable>
#include <utility>

#include "core/serving/versions.h"
#include "core/tf/runtime.h"
#include "core/util/immortal.h"

namespace gateway {

// Claims are reused and never freed. A handle is a generation and an index, so a stale one finds a
// claim of a later generation, not freed memory.
struct alignas(64) Claim {
  std::atomic<uint64_t> state{uint64_t{1} << 32};  // generation (32 bits), open (1), users (31)
  std::shared_ptr<Model> model;
  std::shared_ptr<Slot> slot;  // in place of a model
  uint32_t index = 0;
  Claim* next_free = nullptr;
};

namespace {

constexpr uint64_t kGeneration = ~uint64_t{0} << 32;
constexpr uint64_t kOpen = uint64_t{1} << 31;
constexpr uint64_t kUsers = kOpen - 1;

struct Registry {
  std::mutex mutex;
  std::condition_variable retired;
  StableTable<Claim> claims;
  Claim* free = nullptr;
};
Immortal<Registry> immortal;
Registry& registry = immortal.value;

Claim* find(Handle handle) { return registry.claims.find(static_cast<uint32_t>(handle)); }

// An open claim counts as one user of itself.
Handle open(std::shared_ptr<Model> model, std::shared_ptr<Slot> slot) {
  const std::lock_guard lock(registry.mutex);
  Claim* claim = registry.free;
  if (claim != nullptr) {
    registry.free = claim->next_free;
  } else {
    const uint32_t index = registry.claims.append([](Claim&) {});
    claim = registry.claims.find(index);
    claim->index = index;
  }
  claim->model = std::move(model);
  claim->slot = std::move(slot);
  return ((claim->state |= kOpen | 1) & kGeneration) | claim->index;
}

// Adds `change` to the state, if the handle is open.
bool update_if_open(Claim* claim, Handle handle, uint64_t change) {
  if (claim == nullptr) return false;
  uint64_t state = claim->state.load();
  while ((state & ~kUsers) == ((handle & kGeneration) | kOpen)) {
    if (claim->state.compare_exchange_weak(state, state + change)) return true;
  }
  return false;
}

void leave(Claim* claim) {
  if ((--claim->state & kUsers) != 0) return;
  claim->model.reset();
  claim->slot.reset();
  const std::lock_guard lock(registry.mutex);
  claim->state += uint64_t{1} << 32;
  claim->next_free = std::exchange(registry.free, claim);
  registry.retired.notify_all();
}

bool is_retired(Handle handle) { return ((find(handle)->state ^ handle) & kGeneration) != 0; }

}  // namespace

Handle load(const Plan& plan) {
  refuse_if_forked();
  return open(std::make_shared<Model>(plan), nullptr);
}

Handle open(std::shared_ptr<Slot> slot) { return open(nullptr, std::move(slot)); }

Handle share(Handle handle) {
  const Use claim(handle, Code::kFailedPrecondition);
  return open(claim->model, claim->slot);
}

std::shared_ptr<Slot> slot_of(Handle handle) {
  return Use(handle, Code::kFailedPrecondition)->slot;
}

void release(Handle handle) {
  if (forked()) return;  // deleting the session would wait for threads that are not here
  Claim* claim = find(handle);
  if (update_if_open(claim, handle, -kOpen)) leave(claim);
}

void close(Handle handle) {
  release(handle);
  if (find(handle) == nullptr || forked()) return;
  std::unique_lock lock(registry.mutex);
  registry.retired.wait(lock, [&] { return is_retired(handle); });
}

void retire(Handle version) {
  const std::shared_ptr<Model> freed_here = Use(version, Code::kInternal)->model;
  release(version);
  std::unique_lock lock(registry.mutex);
  registry.retired.wait_for(lock, std::chrono::seconds(1), [&] { return is_retired(version); });
}

Use::Use(Handle handle, Code code_if_closed) : claim_(find(handle)) {
  refuse_if_forked();
  if (!update_if_open(claim_, handle, 1)) {
    throw Error(code_if_closed, "The model is closed. Load it again to call it.");
  }
}

Use::~Use() { leave(claim_); }

Lease::Lease(Handle handle, Handle version) : holder_(handle, Code::kFailedPrecondition) {
  model_ = (holder_->slot ? version_.emplace(version, Code::kSuperseded) : holder_)->model.get();
}

std::vector<Output> Lease::call(RouteId id, std::span<const Argument> arguments,
                                const CallOptions& options) const {
  constexpr uint64_t kItselfAndThisCall = 2;
  const uint64_t users = holder_->state.load(std::memory_order_relaxed) & kUsers;
  return model_->call(id, arguments, options, users > kItselfAndThisCall);
}

}  // namespace gateway
