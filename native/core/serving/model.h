// A model is a session, the routes through it, and the choice of a thread for each call.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/engine/resolve.h"
#include "core/engine/shortcuts.h"
#include "core/parts/part.h"
#include "core/serving/meter.h"
#include "core/serving/pace.h"
#include "core/util/stable_table.h"

namespace gateway {

// Numbers a model's routes. The signatures come first, in the order of the plan.
using RouteId = uint32_t;

// Says how one call is to be run.
struct CallOptions {
  int64_t timeout_ms = 0;  // none if zero

  // If set, a call that may take long runs on a thread of its own while the caller polls this. When
  // it returns true the call fails at once. TensorFlow cannot cancel one call, so its work goes on
  // until it ends or the model is closed.
  std::function<bool()> interrupted;

  std::string run_options = {};  // serialized RunOptions, in place of the plan's
  bool metered = true;
};

// Holds the tensors of one output of a call. It may outlive the model.
struct Output {
  Kind kind;
  std::vector<Tensor> parts;
};

// Runs the calls of one loaded graph, from any number of threads. A Lease keeps it alive for the
// length of each.
class Model {
 public:
  explicit Model(const Plan& plan);
  ~Model();

  // Returns the route of the signature with that key or, given none, of the default signature.
  RouteId signature(const std::optional<std::string>& key) const;

  // These make a route as engine/resolve.h describes. Asking again gives the same route.
  RouteId respell(RouteId signature, const Names& names);
  RouteId narrow(RouteId route, const Names& outputs);
  RouteId divert(RouteId route, const Names& fetches);
  RouteId by_names(const Names& feeds, const Names& fetches, const Names& targets);

  const Route& route(RouteId id) const { return entry(id).route; }

  // Checks the arguments, runs the route and counts the call. `crowded` says that other calls are
  // in flight, which changes the best thread to run on.
  std::vector<Output> call(RouteId id, std::span<const Argument> arguments,
                           const CallOptions& options, bool crowded) const;

  void perform(const Action& action) const { session_->perform(action); }

  // Gives the signatures quicker ways, whose nodes may run `parts`. It is done once at most, and
  // no call may be in flight.
  void extend(const Extension& extension, Parts parts);

  const Parts& parts() const { return parts_; }

  const Meter& meter(RouteId signature) const { return *meters_.at(signature); }

  // From now on, counts calls in these meters, by signature key, and adds those that they lack. No
  // call may be in flight.
  void count_in(std::map<std::string, std::shared_ptr<Meter>>& meters);

 private:
  using Shortcut = Shortcuts::Shortcut;

  static constexpr size_t kSizeClasses = 16;

  // TensorFlow keeps an executor, of 230 KB or more, for each set of feeds and fetches that has
  // run.
  static constexpr int kMostNamedRuns = 4096;

  // Keeps a route together with what has been learnt from timing its calls.
  struct Entry {
    Route route;
    Shortcuts::OfRoute shortcuts;
    // The quicker thread depends on whether a call is alone, and on how large its input is.
    std::array<std::array<Pace, kSizeClasses>, 2> paces;
    std::atomic<bool> quick{false};     // when it was last timed
    std::atomic<bool> admitted{false};  // against kMostNamedRuns
  };

  Entry& entry(RouteId id) const;
  RouteId add(Route route);
  RouteId remember(std::vector<Names> key, const std::function<Route()>& make);
  void admit(Entry& entry) const;
  Meter* meter_of(const Route& route) const;
  std::vector<Tensor> run(Entry& entry, const Shortcut* shortcut, Feeds feeds,
                          const CallOptions& options, bool on_caller) const;
  std::vector<Tensor> run_paced(Entry& entry, Feeds feeds, const CallOptions& options, bool crowded,
                                Clock::time_point start) const;
  std::vector<Tensor> answer(Entry& entry, std::span<const Argument> arguments,
                             const CallOptions& options, bool crowded,
                             Clock::time_point start) const;

  const std::string name_;
  const std::string caller_thread_options_;
  const RunOn run_on_;
  const int default_signature_;
  const std::shared_ptr<const Session> session_;  // an interrupted call keeps it alive
  Parts parts_;
  Shortcuts shortcuts_;
  std::vector<const Route*> signatures_;
  std::vector<std::shared_ptr<Meter>> meters_;  // one for each signature

  mutable std::mutex mutex_;  // guards additions to the routes, and their admission
  mutable int named_runs_ = 0;
  StableTable<Entry> routes_;
  std::map<std::vector<Names>, RouteId> remembered_;
};

}  // namespace gateway
