// A route is a set of feeds and fetches, resolved against the graph once.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/session/plan.h"
#include "core/session/trace.h"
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
  bool loops = false;  // these three are as in SignaturePlan
  bool waits = false;
  bool time_varies = true;
  std::string refusal;
  int signature = -1;  // the one that its calls count for
};

// Tells a binding how to read the outputs of a call, in one version of a model.
struct Layout {
  uint64_t version = 0;           // the id that CallOptions::known_version is compared with
  std::optional<int64_t> number;  // of the version's folder
  std::string key;
  std::vector<DType> argument_types;
  std::vector<Port> outputs;  // whose tensors must not be used, since the model may be gone
  bool writes_state = false;
};

// Says how one run of a route is to be made.
struct RunTerms {
  Clock::time_point deadline = kNever;
  std::string_view options = {};  // serialized RunOptions, in place of the plan's
  bool is_crowded = false;        // other calls are in flight, which changes the best thread
  std::stop_token stop = {};      // says that nobody wants the answer any more
  Trace* trace = nullptr;
};

}  // namespace gateway
