// Keeps track of who holds which model. docs/architecture.md defines hold, lease and version.
//
// A binding keeps only the id of its hold: a number that any thread may use at any time, even after
// the hold has been closed. Every function here is thread-safe.
#pragma once

#include <cstdint>
#include <memory>

#include "core/serving/scheduler.h"

namespace gateway {

class Versions;

// Names one hold. A model is freed when the last hold on it has been closed.
using HoldId = uint64_t;

// Loads a model, and returns the first hold on it.
HoldId load(const Plan& plan);

// Returns a hold on a watched model, which follows it from version to version.
HoldId hold_watched(std::shared_ptr<Versions> versions);

// Returns a second hold on the same model, to be closed separately.
HoldId another(HoldId id);

// Refuses new leases on the hold, and waits for those in flight. If it is the last hold, it then
// waits for abandoned work too. It gives up waiting once `interrupted`, if that is given, returns
// true. Closing again does nothing.
void close(HoldId id, const std::function<bool()>& interrupted = {});

// Closes without waiting, as a finaliser must. The last lease to end finishes the job.
void release(HoldId id);

// Closes the hold on a version that has been replaced. It waits a second at most, which usually
// spares the version's last caller the time that freeing a model takes.
void retire(HoldId version);

// Stops what can be stopped of a model's runs, and fails later ones, for every hold on it. If this
// hold is closed, it does nothing.
void cancel_runs(HoldId id);

// Returns the error for a use of a hold that is closed.
Error closed(Code code);

// Reads the meter of a signature, which for a watched model any version may have had.
std::vector<int64_t> read_meter(HoldId id, const std::string& key);

// Returns the versions of a watched model, or null for any other.
std::shared_ptr<Versions> versions_of(HoldId id);

struct Hold;

// Ends one lease. The last on a closed hold frees the model, on the thread that ends it.
struct EndLease {
  void operator()(Hold* hold) const;
};
using LeasedHold = std::unique_ptr<Hold, EndLease>;

// Keeps a model alive for the length of one call. It belongs to one thread at a time and takes no
// lock: it adds one to a count in the hold, which all callers through that hold have in common.
class Lease {
 public:
  // Throws if the hold is closed. For a watched model the caller names the version whose routes it
  // knows. If that has been retired this throws kSuperseded: nothing has run, and the caller tries
  // again with the current version.
  explicit Lease(HoldId id, HoldId version = 0);

  // Makes a second lease, even if the hold has been closed since.
  Lease(const Lease& other);

  Model* operator->() const { return &scheduler_->model(); }
  Scheduler& scheduler() const { return *scheduler_; }

  // Returns a hold on this very version, which no swap affects.
  HoldId hold_version() const;

  Reply call(RouteId id, std::span<const Argument> arguments, const CallOptions& options) const;

 private:
  LeasedHold hold_;
  LeasedHold version_;  // null unless the model is watched
  Scheduler* scheduler_;
};

}  // namespace gateway
