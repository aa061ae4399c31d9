// Takes every call of a model, and either runs it on the caller's thread or hands it to a queue.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/scheduling/queue.h"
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

// Says whether no thread waits in the core for such a call.
inline bool is_unattended(Manner manner) {
  return manner == Manner::kAsync || manner == Manner::kParking;
}

// Says how one call is to be made.
struct CallOptions {
  int64_t timeout_ms = 0;  // none if zero
  Manner manner = Manner::kBlocking;
  std::function<bool()> interrupted = {};  // it is asked on the caller's thread
  std::string run_options = {};            // serialized RunOptions, in place of the plan's
  uint64_t known_version = 0;              // the Layout::version that the caller has, if any
  std::shared_ptr<Trace> trace = {};
};

// Returns the terms of a call that begins now, with no meter. `timeout_ms` is the model's own.
Terms terms_of(const CallOptions& options, int64_t timeout_ms);

// Holds a call's outputs, or else the job that will have them.
struct Reply {
  std::vector<Output> outputs = {};
  std::shared_ptr<Job> job = {};
  std::shared_ptr<const Layout> layout = {};  // of the outputs, unless the caller knows it
};

// Is what a model reference keeps alive. Any number of threads may use it at once. When it goes,
// abandoned work is cancelled, and the model is freed once that has ended.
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

  // Runs the call on this thread, or queues it and returns its job. `is_crowded` says that other
  // calls are in flight. A blocking caller must keep the arguments until the job has ended.
  Reply call(SelectorId selector, std::span<const Argument> arguments, const CallOptions& options,
             bool is_crowded, const Renew& renew, std::shared_ptr<const Layout> layout);

  // Queues a job that has been waiting for this version.
  void resume(const std::shared_ptr<Job>& job, SelectorId selector,
              std::span<const Argument> arguments, Manner manner, std::shared_ptr<const void> lease,
              std::shared_ptr<const Layout> layout);

  using Request = std::pair<SelectorId, std::vector<Argument>>;

  // Runs rows of these requests together and alone. Returns how they differ, or nothing.
  std::string try_rows(RouteId signature, std::span<const Request> requests);

  // Lets a signature's calls be joined from now on, if the int64 tensors `lengths` have the same
  // values for each of them alone. No call may have been scheduled yet.
  void allow_batching(RouteId signature, const Names& lengths);

 private:
  Queue& queue(RouteId id);
  bool may_batch(const Route& route) const;
  std::optional<std::vector<Output>> run_here(RouteId id, const Feeds& feeds, const Terms& terms,
                                              Manner manner, bool is_crowded);

  std::shared_future<void> freed_;
  const std::shared_ptr<Model> model_;
  const std::shared_ptr<Bound> bound_;
  const int width_;
  const int64_t timeout_ms_;
  const Batching batching_;
  std::map<int, std::vector<TF_Output>> batched_;  // by signature, with the lengths to measure

  std::mutex mutex_;  // guards the queues
  std::map<RouteId, std::shared_ptr<Queue>> queues_;
};

}  // namespace gateway
