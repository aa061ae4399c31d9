// Turns names into routes. None of this is on the path of a repeated call.
#pragma once

#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/session/session.h"

namespace gateway {

using Names = std::vector<std::string>;
using Nodes = std::unordered_set<TF_Operation*>;

Nodes nodes_named(const Session& session, const Names& names);

// Returns the top-level nodes that the route's fetches and targets need, short of its feeds.
Nodes nodes_run_by(const Route& route);

// Returns the route that calls a signature.
Route signature_route(const Session& session, const SignaturePlan& plan);

// Returns the signature with its inputs in the order of `given`, which may use their other
// spellings, and may give a ragged or sparse input as the tensors that it was flattened to. Throws
// for a name that is unknown or missing.
Route respelled_route(const Session& session, const Route& signature, const Names& given);

// Returns the route with only these of its outputs. Throws for a name that is not one.
Route narrowed_route(Route route, const Names& outputs);

// Returns a route that takes the same inputs, and gives these tensors of the graph instead.
Route diverted_route(const Session& session, Route route, const Names& fetches);

// Returns the route for a run by names. Each name is a tensor of the graph, else a key of a
// signature. `signatures` has the default one first, if `has_default`.
Route named_route(const Session& session, std::span<const Route* const> signatures,
                  bool has_default, const Names& feeds, const Names& fetches, const Names& targets);

// Returns whether the route feeds that tensor.
bool takes(const Route& route, TF_Output tensor);

// Returns whether a route by names runs nothing that the signature does not.
bool is_part_of(const Route& route, const Route& signature);

}  // namespace gateway
