#include "core/serving/references.h"

#include <condition_variable>
#include <utility>

#include "core/serving/versions.h"
#include "core/tf/runtime.h"
#include "core/util/immortal.h"

namespace gateway {

// References lie in a table, whose entries are reused and never freed. An id is a generation and an
// index, so a stale one finds an entry of a later generation, not freed memory.
struct alignas(64) ModelRef {
  std::atomic<uint64_t> state{uint64_t{1} << 32};  // generation (32 bits), open (1), leases (31)
  std::shared_ptr<Scheduler> model;
  std::shared_ptr<Versions> versions;  // in place of a model
  std::optional<int64_t> number;       // of the version's folder
  uint32_t serial = 0;
  uint32_t index = 0;
  ModelRef* next_free = nullptr;
};

namespace {

constexpr uint64_t kGeneration = ~uint64_t{0} << 32;
constexpr uint64_t kOpen = uint64_t{1} << 31;
constexpr uint64_t kLeases = kOpen - 1;

using Freed = std::shared_future<void>;

// Keeps all the references of the process. Its mutex guards opening and recycling an entry, not
// leases.
struct Table {
  std::mutex mutex;
  std::condition_variable recycled;
  StableTable<ModelRef> refs;
  ModelRef* free = nullptr;
  std::map<RefId, Freed> draining;  // closed references whose models a worker still has
};
Immortal<Table> immortal;
Table& table = immortal.value;

ModelRef* find(RefId id) { return table.refs.find(static_cast<uint32_t>(id)); }

// An open reference counts as one lease on itself, so that the count reaches zero only after
// closing.
RefId open(std::shared_ptr<Scheduler> model, std::shared_ptr<Versions> versions,
           std::optional<int64_t> number = {}) {
  const std::lock_guard lock(table.mutex);
  ModelRef* ref = table.free;
  if (ref != nullptr) {
    table.free = ref->next_free;
  } else {
    const uint32_t index = table.refs.append([](ModelRef&) {});
    ref = table.refs.find(index);
    ref->index = index;
  }
  ref->model = std::move(model);
  ref->versions = std::move(versions);
  ref->number = number;
  return ((ref->state |= kOpen | 1) & kGeneration) | ref->index;
}

// Adds `change` to the state, and returns true, if the reference is open.
bool update_if_open(ModelRef* ref, RefId id, uint64_t change) {
  if (ref == nullptr) return false;
  uint64_t state = ref->state.load();
  while ((state & ~kLeases) == ((id & kGeneration) | kOpen)) {
    if (ref->state.compare_exchange_weak(state, state + change)) return true;
  }
  return false;
}

LeasedRef lease_if_open(RefId id) {
  ModelRef* ref = find(id);
  return LeasedRef(update_if_open(ref, id, 1) ? ref : nullptr);
}

LeasedRef lease(RefId id) {
  refuse_if_forked();
  if (LeasedRef ref = lease_if_open(id)) return ref;
  throw closed();
}

// Returns nothing if a watched model has no version just now.
std::optional<Lease> lease_current(LeasedRef& ref) {
  if (!ref->versions) return Lease(std::move(ref), nullptr);
  // A swap may retire the version between the two steps.
  while (const RefId current = ref->versions->current()) {
    if (LeasedRef version = lease_if_open(current))
      return Lease(std::move(ref), std::move(version));
  }
  return std::nullopt;
}

Lease await_lease(RefId id, const Interrupted& interrupted) {
  for (;;) {
    LeasedRef ref = lease(id);
    if (auto current = lease_current(ref)) return std::move(*current);
    const auto job = ref->versions->wait(id, std::nullopt, {}, {});
    ref.reset();  // so that the reference can be closed meanwhile
    if (job) job->wait(interrupted);
  }
}

bool is_recycled(RefId id) { return ((find(id)->state ^ id) & kGeneration) != 0; }

// Returns the scheduler of the version that a reference serves, or null if it has none.
std::shared_ptr<Scheduler> scheduler_of(const ModelRef& ref) {
  if (!ref.versions) return ref.model;
  const LeasedRef current = lease_if_open(ref.versions->current());
  return current ? current->model : nullptr;
}

// Lets go of a reference's model. If that was the last reference, returns when the model will have
// been freed.
Freed empty(ModelRef& ref) {
  std::shared_ptr<Scheduler> scheduler = scheduler_of(ref);
  const Freed freed = scheduler ? scheduler->freed() : Freed();
  const std::weak_ptr<Scheduler> watched = scheduler;
  scheduler.reset();
  ref.model.reset();
  ref.versions.reset();
  return watched.expired() ? freed : Freed();
}

LeasedRef again(const LeasedRef& leased) {
  if (leased) ++leased->state;
  return LeasedRef(leased.get());
}

}  // namespace

void EndLease::operator()(ModelRef* ref) const {
  if ((--ref->state & kLeases) != 0) return;
  const Freed freed = empty(*ref);
  const std::lock_guard lock(table.mutex);
  if (freed.valid()) table.draining.emplace((ref->state & kGeneration) | ref->index, freed);
  std::erase_if(table.draining, [](const auto& each) {
    return each.second.wait_for(Clock::duration::zero()) == std::future_status::ready;
  });
  ref->state += uint64_t{1} << 32;
  ref->next_free = std::exchange(table.free, ref);
  table.recycled.notify_all();
}

RefId load(const Plan& plan) {
  refuse_if_forked();
  return open(std::make_shared<Scheduler>(plan), nullptr, plan.version);
}

RefId ref_to_watched(std::shared_ptr<Versions> versions) {
  return open(nullptr, std::move(versions));
}

RefId another(RefId id) {
  const LeasedRef ref = lease(id);
  return open(ref->model, ref->versions, ref->number);
}

void cancel_runs(RefId id) {
  if (const LeasedRef ref = lease_if_open(id)) ref->model->model().cancel();
}

Error closed() {
  return {Code::kFailedPrecondition, "The model is closed. Load it again to call it."};
}

std::vector<int64_t> read_meter(RefId id, const std::string& key) {
  const LeasedRef ref = lease(id);
  if (ref->versions) return ref->versions->meter(key)->read();
  const Model& model = ref->model->model();
  return model.meter(model.signature(key)).read();
}

std::shared_ptr<Versions> versions_of(RefId id) { return lease(id)->versions; }

void release(RefId id) {
  if (forked()) return;  // deleting the session would wait for threads that are not here
  ModelRef* ref = find(id);
  if (update_if_open(ref, id, -kOpen)) EndLease()(ref);
}

void close(RefId id, const std::function<bool()>& interrupted) {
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

void retire(RefId version) {
  const std::shared_ptr<Scheduler> freed_here = lease(version)->model;
  release(version);
  std::unique_lock lock(table.mutex);
  table.recycled.wait_for(lock, std::chrono::seconds(1), [&] { return is_recycled(version); });
}

SelectorId select(RefId id, const Selector& selector) {
  LeasedRef ref = lease(id);
  Versions* versions = ref->versions.get();
  const auto current = lease_current(ref);
  const SelectorId own = current ? (*current)->select(selector) : 0;
  return versions ? versions->select(selector) : own;
}

std::shared_ptr<const Layout> layout_of(RefId id, SelectorId selector, bool waits,
                                        const Interrupted& interrupted) {
  if (waits) return Lease(id, interrupted).layout(selector, 0);
  LeasedRef ref = lease(id);
  const auto current = lease_current(ref);
  return current ? current->layout(selector, 0) : nullptr;
}

std::string lost_tuning(RefId id) {
  LeasedRef ref = lease(id);
  const auto current = lease_current(ref);
  if (!current || !(*current)->shortcuts().are_closed()) return "";
  return "A run by tensor names may have written a variable of which a backend has a copy. Save "
         "the model, and tune the copy.";
}

Reply call(RefId id, SelectorId selector, std::span<const Argument> arguments,
           const CallOptions& options) {
  std::shared_ptr<Job> job;
  bool listens = options.manner == Manner::kInterruptible;
  while (!job) {
    LeasedRef ref = lease(id);
    if (const auto current = lease_current(ref)) {
      Reply reply = current->call(selector, arguments, options);
      if (!reply.job) return reply;
      job = std::move(reply.job);
    } else if ((job = ref->versions->wait(id, selector, arguments, options))) {
      listens = true;
    }
  }
  if (is_unattended(options.manner)) return {.job = job};
  auto outputs = job->wait(listens || job->terms.timeout_ms > 0 ? options.interrupted : nullptr);
  return {std::move(outputs), nullptr, job->layout()};
}

Lease::Lease(RefId id, const Interrupted& interrupted) : Lease(await_lease(id, interrupted)) {}

Lease::Lease(const Lease& other) : ref_(again(other.ref_)), version_(again(other.version_)) {}

Scheduler& Lease::scheduler() const { return *served().model; }

RefId Lease::ref_to_version() const { return open(served().model, nullptr, served().number); }

void Lease::set_version(int64_t number, uint32_t serial) const {
  ref_->number = number;
  ref_->serial = serial;
}

SelectorId Lease::own(SelectorId selector) const {
  if (!version_) return selector;
  return ref_->versions->resolve(selector, version_->serial, version_->model->model());
}

std::shared_ptr<const Layout> Lease::layout(SelectorId selector, uint64_t known) const {
  const RefId version = (served().state & kGeneration) | served().index;
  if (version == known) return nullptr;
  const auto& [id, places] = (*this)->selection(own(selector));
  const Route& route = (*this)->route(id);
  std::vector<DType> types(route.inputs.size(), DType::kUnknown);
  for (size_t i = 0; i < types.size(); ++i) {
    const size_t place = places.empty() ? i : static_cast<size_t>(places[i]);
    if (place < types.size()) types[place] = route.inputs[i].dtype();
  }
  return std::make_shared<const Layout>(Layout{version, served().number, route.key,
                                               std::move(types), route.outputs,
                                               (*this)->writes_state(id)});
}

Reply Lease::call(SelectorId selector, std::span<const Argument> arguments,
                  const CallOptions& options) const {
  constexpr uint64_t kItselfAndThisCall = 2;
  const uint64_t leases = ref_->state.load(std::memory_order_relaxed) & kLeases;
  const SelectorId resolved = own(selector);
  return scheduler().call(
      resolved, arguments, options, leases > kItselfAndThisCall,
      [this] { return std::make_shared<const Lease>(*this); },
      layout(selector, options.known_version));
}

void Lease::resume(const std::shared_ptr<Job>& job, SelectorId selector,
                   std::span<const Argument> arguments, Manner manner) const {
  const SelectorId resolved = own(selector);
  scheduler().resume(job, resolved, arguments, manner, std::make_shared<const Lease>(*this),
                     layout(selector, 0));
}

}  // namespace gateway
