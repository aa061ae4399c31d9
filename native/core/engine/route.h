// A route is a set of feeds and fetches, resolved against the graph once.
#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/engine/plan.h"
#include "core/engine/trace.h"
#include "core/util/clock.h"

namespace gateway {

// Has all that a call needs to know of the graph. It never changes once a model has numbered it.
struct Route {
  std::string key;  // of its signature, if it has one
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<TF_Output> fetches;  // the parts of all outputs
  std::vector<TF_Operation*> targets;
  NamePairs spellings;  // another name that a caller may use, and the input's own
  RunOn run_on = RunOn::kPool;
  // A pure route only computes. Any other may loop or wait, which only TensorFlow's pool can stop.
  bool is_pure = false;
  bool loops = false;  // these two are as in SignaturePlan
  bool waits = false;
  std::string refusal;
  int signature = -1;  // the one that its calls count for
};

// Says how one run of a route is to be made.
struct RunTerms {
  Clock::time_point deadline = kNever;
  std::string_view options = {};  // serialized RunOptions, in place of the plan's
  bool is_crowded = false;        // other calls are in flight, which changes the best thread
  bool may_be_cancelled = false;  // well before the deadline, which makes a brake worth its cost
  std::stop_token stop = {};      // says that nobody wants the answer any more
  Trace* trace = nullptr;
};

}  // namespace gateway
