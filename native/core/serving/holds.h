// Who holds which model. The bindings keep only a Handle: a number that is safe to use from any
// thread at any time, even after it has been closed.
#pragma once

#include <cstdint>

#include "core/serving/model.h"

namespace gateway {

// One holder's claim on a model. The model is freed when the last claim on it is closed.
using Handle = uint64_t;

Handle load(const Plan& plan);

// A claim on a watched model: on whichever version the slot holds.
class Slot;
Handle open(std::shared_ptr<Slot> slot);

// Another claim on the same model.
Handle share(Handle handle);

// Refuses new calls through this handle, and waits for those in flight. Idempotent.
void close(Handle handle);

// The same without the wait, for a finaliser: the last call in flight finishes the job.
void release(Handle handle);

// For a version that has left its slot: the same as `close`, but the wait is short. It spares the
// last caller the time that freeing a model takes.
void retire(Handle version);

// Null unless the claim is on a watched model.
std::shared_ptr<Slot> slot_of(Handle handle);

struct Claim;

// Keeps a claim, and what it holds, alive while it exists. Takes no lock.
class Use {
 public:
  Use(Handle handle, Code code_if_closed);
  ~Use();
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;

  const Claim* operator->() const { return claim_; }

 private:
  Claim* claim_;
};

// The use of a model. Throws if the handle is closed.
//
// For a watched model the caller names the version whose routes it knows. If that has been retired
// this throws kSuperseded: nothing has run, and the caller tries again with the slot's version.
class Lease {
 public:
  explicit Lease(Handle handle, Handle version = 0);

  Model* operator->() const { return model_; }

  std::vector<Output> call(RouteId id, std::span<const Argument> arguments,
                           const CallOptions& options) const;

 private:
  Use holder_;
  std::optional<Use> version_;
  Model* model_;
};

}  // namespace gateway
