// A model is a session, the routes through it, and the choice of a thread for each run.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/backends/partition.h"
#include "core/scheduling/meter.h"
#include "core/scheduling/run_times.h"
#include "core/serving/selector.h"
#include "core/serving/state.h"
#include "core/serving/xla_code.h"
#include "core/session/cancellation.h"
#include "core/session/resolve.h"
#include "core/session/shortcuts.h"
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

  // Says which route a selector stands for, and which argument each of its inputs takes.
  struct Selection {
    RouteId route;
    std::vector<int> places;
  };

  // Resolves the names, or throws. Asking again gives the same id.
  SelectorId select(const Selector& selector);
  const Selection& selection(SelectorId id) const;

  const Route& route(RouteId id) const { return entry(id).route; }
  const RunTimes& times(RouteId id) const { return entry(id).times; }
  TF_Output tensor(const std::string& name) const { return session_.tensor(name).tensor; }

  // Checks the arguments against the route's inputs, and converts them.
  Feeds prepare(const Selection& selection, std::span<const Argument> arguments) const;

  // Runs the route and returns when it has ended, which may be after the deadline.
  std::vector<Output> run(RouteId id, const Feeds& feeds, const RunTerms& terms) const;

  // Says whether calls of different lengths gain from one run, as `Feeds::calls`.
  bool shares_a_partition(RouteId id) const;

  // Feeds the route, but fetches these int64 tensors instead, and returns all their values.
  std::vector<int64_t> integers(RouteId id, const Feeds& feeds, std::span<const TF_Output> fetches,
                                Clock::time_point deadline) const;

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

  // Gives the signatures faster copies, whose nodes may run `partitions`. It is done once at most,
  // and no call may be in flight.
  void extend(const Extension& extension, Partitions partitions);

  const Partitions& partitions() const { return partitions_; }
  const Shortcuts& shortcuts() const { return shortcuts_; }

  const Meter& meter(RouteId signature) const { return *meters_.at(signature).load(); }

  // Returns the meter that the route's calls count in, or null.
  Meter* meter_of(const Route& route) const;

  // From now on, counts calls in these meters, by signature key, and adds those that they lack.
  // The calls so far, such as those of a check, count in none of them.
  void count_in(Meters& meters);

 private:
  using Shortcut = Shortcuts::Shortcut;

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
    std::atomic<uint64_t> last_cost{0};
    RunTimes times;
    std::atomic<bool> admitted{false};  // against kMostNamedRuns
  };

  Entry& entry(RouteId id) const;
  RouteId add(Route route);
  Route graph_route(const Selector& selector) const;
  Selection resolve(const Selector& selector);
  void admit(Entry& entry) const;
  bool uses_hook(const Route& route) const;
  // Says whether a run stays on its caller's thread.
  struct Place {
    bool on_caller;
    bool final_on_caller;  // for what comes before a final partition, which has no loop
  };

  std::vector<Tensor> run_on(const Entry& entry, const Shortcut* shortcut, const Feeds& feeds,
                             const RunTerms& terms, Place place) const;
  std::vector<Tensor> run_each(const Entry& entry, const Shortcut* shortcut, const Feeds& feeds,
                               const RunTerms& terms, Place place) const;
  std::vector<Tensor> run_placed(Entry& entry, const Feeds& feeds, const RunTerms& terms,
                                 bool prefers_pool) const;
  std::vector<Tensor> run_timed(Entry& entry, const Feeds& feeds, const RunTerms& terms) const;
  std::vector<Tensor> run_gated(Entry& entry, const Feeds& feeds, const RunTerms& terms) const;

  const std::string name_;
  const std::string caller_thread_options_;
  const RunOn run_on_;
  const bool pool_is_asked_;
  const int default_signature_;
  const bool allows_new_nodes_;
  const PrimitiveAllowance allowance_;
  const Session session_;
  mutable State state_;
  const Nodes compilers_;
  mutable std::optional<XlaCode> code_;
  Partitions partitions_;
  Shortcuts shortcuts_;
  std::vector<const Route*> signatures_;
  std::vector<std::atomic<Meter*>> meters_;          // one for each signature
  std::vector<std::shared_ptr<Meter>> kept_meters_;  // all that a call may still refer to

  mutable std::mutex mutex_;  // guards the graph, additions to the routes, and their admission
  mutable CancellationHook hook_{session_, mutex_};
  mutable int named_runs_ = 0;
  StableTable<Entry> routes_;
  StableTable<Selection> selections_;
  std::map<Selector, SelectorId> selected_;
};

}  // namespace gateway
