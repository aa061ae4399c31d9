// A route is a set of feeds and fetches, resolved against the graph once.
#pragma once

#include <string>
#include <vector>

#include "core/engine/plan.h"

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
  std::string refusal;
  int signature = -1;  // the one that its calls count for
};

}  // namespace gateway
