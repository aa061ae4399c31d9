// A model is a session, the routes through it, and the choice of a thread for each run.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/engine/brakes.h"
#include "core/engine/resolve.h"
#include "core/engine/shortcuts.h"
#include "core/parts/part.h"
#include "core/scheduling/meter.h"
#include "core/serving/lengths.h"
#include "core/serving/pace.h"
#include "core/serving/state.h"
#include "core/serving/xla_code.h"
#include "core/tf/onednn.h"
#include "core/util/stable_table.h"

namespace gateway {

// Numbers a model's routes. The signatures come first, in the order of the plan.
using RouteId = uint32_t;

// Runs one loaded graph, from any number of threads. A Scheduler owns it, with its workers.
class Model {
 public:
  explicit Model(const Plan& plan);

  // Returns the route of the signature with that key or, given none, of the default signature.
  RouteId signature(const std::optional<std::string>& key) const;

  // Returns nothing if it has no default signature.
  std::string default_key() const;

  // These make a route as engine/resolve.h describes. Asking again gives the same route.
  RouteId respell(RouteId signature, const Names& names);
  RouteId narrow(RouteId route, const Names& outputs);
  RouteId divert(RouteId route, const Names& fetches);
  RouteId by_names(const Names& feeds, const Names& fetches, const Names& targets);

  const Route& route(RouteId id) const { return entry(id).route; }

  // Checks the arguments against the route's inputs, and converts them.
  Feeds prepare(RouteId id, std::span<const Argument> arguments) const;

  // Runs the route and returns when it has ended, which may be after the deadline.
  std::vector<Output> run(RouteId id, const Feeds& feeds, const RunTerms& terms) const;

  // Feeds the route, but fetches these int64 tensors instead, and returns all their values.
  std::vector<int64_t> integers(RouteId id, const Feeds& feeds, std::span<const TF_Output> fetches,
                                Clock::time_point deadline) const;

  // Says how long the last such run took.
  Length length(RouteId id, const Feeds& feeds) const;

  // Stops what can be stopped of the runs in progress, and fails later ones.
  void cancel() const { session_.cancel(); }

  void perform(const Action& action) const;

  // Says how many of oneDNN's primitives a run of the route has made on its own thread, at most.
  int64_t primitives(RouteId id) const { return entry(id).primitives; }

  bool writes_state(RouteId id) const { return !entry(id).access.writers.empty(); }

  // Counts, for each node that writes state, the runs that have begun and need it.
  std::map<std::string, int64_t> writes() const;

  // Adds nodes that no route runs by itself. No call may be in flight.
  void add_nodes(const Extension& extension) { session_.extend(extension); }

  // Gives the signatures quicker ways, whose nodes may run `parts`. It is done once at most, and
  // no call may be in flight.
  void extend(const Extension& extension, Parts parts);

  const Parts& parts() const { return parts_; }

  const Meter& meter(RouteId signature) const { return *meters_.at(signature).load(); }

  // Returns the meter that the route's calls count in, or null.
  Meter* meter_of(const Route& route) const;

  // From now on, counts calls in these meters, by signature key, and adds those that they lack.
  // The calls so far, such as those of a check, count in none of them.
  void count_in(Meters& meters);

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
    State::Access access;
    bool compiles = false;
    std::atomic<int64_t> writing_runs{0};
    std::atomic<int64_t> primitives{0};
    std::atomic<uint64_t> last_weight{0};
    // The quicker thread depends on whether a call is alone, and on how large its input is.
    std::array<std::array<Pace, kSizeClasses>, 2> paces;
    Lengths lengths;
    std::atomic<bool> admitted{false};  // against kMostNamedRuns
  };

  Entry& entry(RouteId id) const;
  RouteId add(Route route);
  RouteId remember(std::vector<Names> key, const std::function<Route()>& make);
  void admit(Entry& entry) const;
  bool brakes(const Route& route, const RunTerms& terms) const;
  std::vector<Tensor> run_on(const Entry& entry, const Shortcut* shortcut, const Feeds& feeds,
                             const RunTerms& terms, bool on_caller) const;
  std::vector<Tensor> run_paced(Entry& entry, const Feeds& feeds, const RunTerms& terms,
                                Clock::time_point start) const;
  std::vector<Tensor> run_timed(Entry& entry, const Feeds& feeds, const RunTerms& terms) const;
  std::vector<Tensor> run_gated(Entry& entry, const Feeds& feeds, const RunTerms& terms) const;

  const std::string name_;
  const std::string caller_thread_options_;
  const RunOn run_on_;
  const int default_signature_;
  const bool takes_brakes_;
  const PrimitiveAllowance allowance_;
  const Session session_;
  mutable State state_;
  const Nodes compilers_;
  mutable std::optional<XlaCode> code_;
  Parts parts_;
  Shortcuts shortcuts_;
  std::vector<const Route*> signatures_;
  std::vector<std::atomic<Meter*>> meters_;          // one for each signature
  std::vector<std::shared_ptr<Meter>> kept_meters_;  // all that a call may still refer to

  mutable std::mutex mutex_;  // guards the graph, additions to the routes, and their admission
  mutable Brakes brakes_{session_, mutex_};
  mutable int named_runs_ = 0;
  StableTable<Entry> routes_;
  std::map<std::vector<Names>, RouteId> remembered_;
};

}  // namespace gateway
