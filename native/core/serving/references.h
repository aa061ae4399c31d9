// Keeps track of who refers to which model, and takes every call.
//
// A binding keeps only the id of its model reference: a number that any thread may use at any time,
// even after the reference has been closed. Every function here is thread-safe.
#pragma once

#include <cstdint>
#include <memory>

#include "core/serving/scheduler.h"

namespace gateway {

class Versions;

// Names one model reference. A model is freed when the last reference to it has been closed.
using RefId = uint64_t;

using Interrupted = std::function<bool()>;

// Loads a model, and returns the first reference to it.
RefId load(const Plan& plan);

// Returns a reference to a watched model, which follows it from version to version.
RefId ref_to_watched(std::shared_ptr<Versions> versions);

// Returns a second reference to the same model, to be closed separately.
RefId another(RefId id);

// Refuses new calls through the reference, and waits for those in flight. If it is the last
// reference, it also waits for abandoned work. It stops waiting once `interrupted` returns true.
// Closing again does nothing.
void close(RefId id, const Interrupted& interrupted = {});

// Closes without waiting, as a finaliser must. The last call to end then frees the model.
void release(RefId id);

// Closes the reference to a version that has been replaced. It waits up to a second for the calls
// in flight, so that usually no caller has to spend time freeing the model.
void retire(RefId version);

// Stops the loops and waits of a model's runs, and fails later runs, for every reference to it. If
// this reference is closed, it does nothing.
void cancel_runs(RefId id);

// Returns the error for a use of a closed reference.
Error closed();

// Reads the meter of a signature. For a watched model, any version may have had that signature.
std::vector<int64_t> read_meter(RefId id, const std::string& key);

// Says why the current version has left its tuning since it was loaded, or returns "". It does not
// wait for a version.
std::string lost_tuning(RefId id);

// Returns the versions of a watched model, or null for any other model.
std::shared_ptr<Versions> versions_of(RefId id);

// Numbers a selector, for all versions. Throws if the current version does not have its names.
SelectorId select(RefId id, const Selector& selector);

// Describes a selector in the current version. Returns null if there is none, unless it `waits`.
std::shared_ptr<const Layout> layout_of(RefId id, SelectorId selector, bool waits,
                                        const Interrupted& interrupted = {});

// Makes a call on the current version, or on the next one if there is none just now. An unattended
// caller may get a job, and any other gets the outputs. The arguments are not used afterwards.
Reply call(RefId id, SelectorId selector, std::span<const Argument> arguments,
           const CallOptions& options);

struct ModelRef;

// Ends one lease. The last lease on a closed reference frees the model, on the thread that ends it.
struct EndLease {
  void operator()(ModelRef* ref) const;
};
using LeasedRef = std::unique_ptr<ModelRef, EndLease>;

// Keeps one version of a model alive during one use. It belongs to one thread at a time and takes
// no lock: it adds one to a count in the reference.
class Lease {
 public:
  // Takes the current version, and waits for one if there is none. Throws if the reference is
  // closed.
  explicit Lease(RefId id, const Interrupted& interrupted = {});

  // `version` is null unless the model is watched.
  Lease(LeasedRef ref, LeasedRef version) : ref_(std::move(ref)), version_(std::move(version)) {}

  // Makes a second lease, even if the reference has been closed since.
  Lease(const Lease& other);
  Lease(Lease&&) = default;

  Model* operator->() const { return &scheduler().model(); }
  Scheduler& scheduler() const;

  // Returns a reference to this version, which no swap affects.
  RefId ref_to_version() const;

  // Marks a reference that nobody calls through yet as the version with this number. Each swap of
  // one watch has another `serial`.
  void set_version(int64_t number, uint32_t serial) const;

  // Returns null if this is the `known` version.
  std::shared_ptr<const Layout> layout(SelectorId selector, uint64_t known) const;

  Reply call(SelectorId selector, std::span<const Argument> arguments,
             const CallOptions& options) const;

  // Queues a job that has been waiting for a version.
  void resume(const std::shared_ptr<Job>& job, SelectorId selector,
              std::span<const Argument> arguments, Manner manner) const;

 private:
  ModelRef& served() const { return version_ ? *version_ : *ref_; }
  SelectorId own(SelectorId selector) const;

  LeasedRef ref_;
  LeasedRef version_;
};

}  // namespace gateway
