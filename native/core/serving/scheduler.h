// Takes every call of a model, and either runs it on the caller's thread or hands it to a lane.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/scheduling/lane.h"
#include "core/serving/model.h"

namespace gateway {

// Says how a caller waits.
enum class Manner : int {
  kBlocking = 0,       // it can be interrupted only if the call has a deadline
  kParking = 1,        // it is a virtual thread, which waits in Java unless the call is instant
  kAsync = 2,          // it does not wait
  kInterruptible = 3,  // it blocks, and can be interrupted unless the call is brief
  kOwn = 4,            // it is the gateway itself, whose calls are neither counted nor scheduled
};

// Says how one call is to be made.
struct CallOptions {
  int64_t timeout_ms = 0;  // none if zero
  Manner manner = Manner::kBlocking;
  std::function<bool()> interrupted = {};  // it is asked on the caller's thread
  std::string run_options = {};            // serialized RunOptions, in place of the plan's
  Clock::duration waited = {};  // for the end of a gap between versions, before it came here
  std::shared_ptr<Trace> trace = {};
};

// Returns the terms of a call that begins now, with no meter. `timeout_ms` is the model's own.
Terms terms_of(const CallOptions& options, int64_t timeout_ms);

// Holds a call's outputs or else, for a caller that does not wait in the core, its job.
struct Reply {
  std::vector<Output> outputs = {};
  std::shared_ptr<Job> job = {};
};

// Is what a hold keeps alive. Any number of threads may use it at once. When it goes, abandoned
// work is cancelled, and the model is freed once that has ended.
class Scheduler {
 public:
  // Returns another lease on the model, for a job to keep.
  using Renew = std::function<std::shared_ptr<const void>()>;

  explicit Scheduler(const Plan& plan);
  ~Scheduler();

  Model& model() const { return *model_; }

  const std::shared_ptr<Bound>& bound() const { return bound_; }
  int64_t timeout_ms() const { return timeout_ms_; }

  // This is ready once the model has been freed.
  std::shared_future<void> freed() const { return freed_; }

  // Checks the arguments, which are not used after this returns. `is_crowded` says that other calls
  // are in flight.
  Reply call(RouteId id, std::span<const Argument> arguments, const CallOptions& options,
             bool is_crowded, const Renew& renew);

  // Runs rows of these requests together and alone. Returns how they differ, or nothing.
  std::string try_rows(RouteId signature, std::span<const std::vector<Argument>> requests);

  // Lets a signature's calls be joined from now on, if the int64 tensors `lengths` have the same
  // values for each of them alone. No call may have been scheduled yet.
  void allow_batching(RouteId signature, const Names& lengths);

 private:
  Lane& lane(RouteId id);
  bool may_batch(const Route& route) const;
  std::optional<std::vector<Output>> run_here(RouteId id, const Feeds& feeds, const Terms& terms,
                                              Manner manner, bool is_crowded);
  std::shared_ptr<Job> hand_over(RouteId id, Feeds feeds, const Terms& terms,
                                 const CallOptions& options, const Renew& renew);

  std::shared_future<void> freed_;
  const std::shared_ptr<Model> model_;
  const std::shared_ptr<Bound> bound_;
  const int width_;
  const int64_t timeout_ms_;
  const Batching batching_;
  std::map<int, std::vector<TF_Output>> batched_;  // by signature, with the lengths to measure

  std::mutex mutex_;  // guards the lanes
  std::map<RouteId, std::shared_ptr<Lane>> lanes_;
};

}  // namespace gateway
