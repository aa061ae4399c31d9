#include "core/session/resolve.h"

#include <algorithm>
#include <functional>

namespace gateway {
namespace {

using Side = std::vector<Port> Route::*;

std::string label(const char* role, const std::string& name, const std::string& key) {
  return role + (" " + quote(name)) + (key.empty() ? "" : " of signature " + quote(key));
}

const Port* find_port(const std::vector<Port>& ports, const std::string& name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  return found == ports.end() ? nullptr : &*found;
}

bool contains(const Names& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

Port dense_port(const Session& session, const std::string& name, std::string label, Endpoint at) {
  Port port;
  port.name = name;
  port.label = std::move(label);
  port.parts = {at};
  port.shape = session.declared_shape(at.tensor);
  return port;
}

Route finish(Route route) {
  for (const Port& port : route.outputs) {
    for (const Endpoint& part : port.parts) {
      route.fetches.push_back(part.tensor);
      if (route.refusal.empty() && info(part.dtype).family == Family::kOpaque) {
        route.refusal = port.label + " is of type " + info(part.dtype).name +
                        ", which cannot leave the graph. Fetch numbers, booleans or strings.";
      }
    }
  }
  return route;
}

std::string listing(std::span<const Route* const> signatures, Side side) {
  std::string text;
  for (const Route* signature : signatures) {
    std::string names;
    for (const Port& port : signature->*side) names += (names.empty() ? "" : ", ") + port.name;
    if (!names.empty()) text += (text.empty() ? "" : "; ") + names + " (" + signature->key + ")";
  }
  return text.empty() ? "none" : text;
}

// Stands for a name that a caller feeds or fetches.
struct Request {
  const std::string* name;
  Side side;
  std::optional<Endpoint> in_graph;
};

// A graph name wins, unless it is a variable's handle that happens to be named like a key.
Request classify(const Session& session, std::span<const Route* const> signatures,
                 const std::string& name, Side side) {
  const bool is_key = std::ranges::any_of(
      signatures, [&](const Route* route) { return find_port(route->*side, name) != nullptr; });
  auto tensor = session.find_tensor(name);
  if (tensor && is_key && info(tensor->dtype).family == Family::kOpaque) tensor.reset();
  if (!tensor && !is_key) {
    throw Error(Code::kNotFound,
                quote(name) + " is neither a tensor of the graph nor a signature's " +
                    (side == &Route::inputs ? "input. The inputs" : "output. The outputs") +
                    " are: " + listing(signatures, side) + ".");
  }
  if (tensor && side == &Route::outputs) {
    tensor = session.find_value_of(tensor->tensor).value_or(*tensor);
  }
  return {&name, side, tensor};
}

// Keys such as "output_0" recur, so they are read in the one signature that has them all.
const Route* choose_signature(std::span<const Route* const> signatures, bool has_default,
                              const std::vector<Request>& requests) {
  std::vector<const Route*> fitting;
  for (const Route* signature : signatures) {
    if (std::ranges::all_of(requests, [&](const Request& request) {
          return request.in_graph || find_port(signature->*request.side, *request.name);
        })) {
      fitting.push_back(signature);
    }
  }
  // A graph name that is one signature's input shows which is meant.
  const auto is_fed = [&](const Route* signature) {
    return std::ranges::any_of(requests, [&](const Request& request) {
      return request.in_graph && std::ranges::any_of(signature->inputs, [&](const Port& port) {
               return port.parts[0].tensor == request.in_graph->tensor;
             });
    });
  };
  if (std::ranges::any_of(fitting, is_fed)) std::erase_if(fitting, std::not_fn(is_fed));
  if (fitting.size() == 1 || (has_default && !fitting.empty() && fitting[0] == signatures[0])) {
    return fitting[0];
  }
  std::string keys;
  for (const Route* route : fitting) keys += (keys.empty() ? "" : ", ") + route->key;
  throw Error(Code::kInvalidArgument,
              (fitting.empty() ? "No one signature has all of these keys"
                               : "These keys fit several signatures (" + keys + ")") +
                  ". Call one signature, or use the graph names that `gateway inspect` shows.");
}

Names own_spellings(const Route& signature, const Names& given) {
  Names names = given;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto other =
        std::ranges::find(signature.spellings, given[i], &NamePairs::value_type::first);
    if (other == signature.spellings.end()) continue;
    if (contains(names, other->second)) {
      throw Error(Code::kInvalidArgument, label("Input", other->second, signature.key) +
                                              " is also given as " + quote(given[i]) +
                                              ". Give it once.");
    }
    names[i] = other->second;
  }
  return names;
}

}  // namespace

bool takes(const Route& route, TF_Output tensor) {
  return std::ranges::any_of(route.inputs, [&](const Port& port) {
    return std::ranges::find(port.parts, tensor, &Endpoint::tensor) != port.parts.end();
  });
}

bool is_part_of(const Route& route, const Route& signature) {
  const auto is_fed = [&](const Port& port) {
    return port.optional || std::ranges::all_of(port.parts, [&](const Endpoint& part) {
             return takes(route, part.tensor);
           });
  };
  const auto is_output = [&](TF_Output tensor) {
    return std::ranges::find(signature.fetches, tensor) != signature.fetches.end();
  };
  return route.targets.empty() && std::ranges::all_of(route.fetches, is_output) &&
         std::ranges::all_of(signature.inputs, is_fed);
}

Nodes nodes_named(const Session& session, const Names& names) {
  Nodes found;
  for (const std::string& name : names) found.insert(session.operation(name));
  return found;
}

Nodes nodes_run_by(const Route& route) {
  Nodes found;
  std::vector<TF_Operation*> pending = route.targets;
  const auto need = [&](TF_Output tensor) {
    if (!takes(route, tensor)) pending.push_back(tensor.oper);
  };
  std::ranges::for_each(route.fetches, need);
  while (!pending.empty()) {
    TF_Operation* node = pending.back();
    pending.pop_back();
    if (!found.insert(node).second) continue;
    for (int i = 0; i < tf.OperationNumInputs(node); ++i) need(tf.OperationInput({node, i}));
    const int controls = tf.OperationNumControlInputs(node);
    pending.resize(pending.size() + static_cast<size_t>(controls));
    tf.OperationGetControlInputs(node, pending.data() + pending.size() - controls, controls);
  }
  return found;
}

Route signature_route(const Session& session, const SignaturePlan& plan) {
  const auto ports = [&](const char* role, const std::vector<PortPlan>& plans) {
    std::vector<Port> resolved;
    for (const PortPlan& port : plans) {
      std::vector<Endpoint> parts;
      for (const std::string& name : port.tensors) parts.push_back(session.tensor(name));
      resolved.push_back({port.name, label(role, port.name, plan.key), port.kind, std::move(parts),
                          port.flat_names, port.shape, port.optional, !plan.keeps_inputs});
    }
    return resolved;
  };
  std::vector<TF_Operation*> targets;
  for (const std::string& name : plan.targets) targets.push_back(session.operation(name));
  return finish({.key = plan.key,
                 .inputs = ports("Input", plan.inputs),
                 .outputs = ports("Output", plan.outputs),
                 .fetches = {},
                 .targets = std::move(targets),
                 .spellings = plan.spellings,
                 .run_on = plan.run_on,
                 .is_pure = !plan.loops && !plan.keeps_inputs,
                 .loops = plan.loops,
                 .waits = plan.waits,
                 .time_varies = plan.time_varies,
                 .refusal = plan.refusal});
}

Route narrowed_route(Route route, const Names& outputs) {
  for (const std::string& name : outputs) {
    if (find_port(route.outputs, name) != nullptr) continue;
    const Route* self = &route;
    throw Error(Code::kInvalidArgument,
                "There is no output " + quote(name) +
                    ". The outputs are: " + listing({&self, 1}, &Route::outputs) + ".");
  }
  std::erase_if(route.outputs, [&](const Port& port) { return !contains(outputs, port.name); });
  route.fetches.clear();
  return finish(std::move(route));
}

Route diverted_route(const Session& session, Route route, const Names& fetches) {
  route.outputs.clear();
  route.fetches.clear();
  route.signature = -1;
  for (const std::string& name : fetches) {
    route.outputs.push_back(
        dense_port(session, name, label("Fetch", name, ""), session.tensor(name)));
  }
  return finish(std::move(route));
}

Route respelled_route(const Session& session, const Route& signature, const Names& given) {
  const Names names = own_spellings(signature, given);
  std::vector<Port> offered;
  for (const Port& port : signature.inputs) {
    const bool flat = std::ranges::any_of(port.flat_names, [&](const std::string& name) {
      return name != port.name && contains(names, name);
    });
    if (!flat) offered.push_back(port);
    for (size_t i = 0; flat && i < port.parts.size(); ++i) {
      const std::string& name = port.flat_names[i];
      offered.push_back(
          dense_port(session, name, label("Input", name, signature.key), port.parts[i]));
    }
  }
  const std::string known = signature.inputs.empty()
                                ? "It takes no input."
                                : "The inputs are: " + input_names(signature.inputs) + ".";
  Route route = signature;
  route.inputs.clear();
  for (const std::string& name : names) {
    const Port* port = find_port(offered, name);
    if (port == nullptr) {
      throw Error(Code::kInvalidArgument, "Signature " + quote(signature.key) + " has no input " +
                                              quote(name) + ". " + known);
    }
    route.inputs.push_back(*port);
  }
  for (const Port& port : offered) {
    if (port.optional || contains(names, port.name)) continue;
    throw Error(Code::kInvalidArgument, port.label + " is missing. " + known);
  }
  return route;
}

Route named_route(const Session& session, std::span<const Route* const> signatures,
                  bool has_default, const Names& feeds, const Names& fetches,
                  const Names& targets) {
  if (fetches.empty() && targets.empty()) {
    throw Error(Code::kInvalidArgument, "There is nothing to run. Name a fetch or a target.");
  }
  std::vector<Request> requests;
  for (const auto& name : feeds)
    requests.push_back(classify(session, signatures, name, &Route::inputs));
  for (const auto& name : fetches)
    requests.push_back(classify(session, signatures, name, &Route::outputs));
  const Route* signature = nullptr;
  Route route;
  for (const auto& [name, side, in_graph] : requests) {
    if (in_graph) {
      const char* role = side == &Route::inputs ? "Feed" : "Fetch";
      (route.*side).push_back(dense_port(session, *name, label(role, *name, ""), *in_graph));
      continue;
    }
    if (signature == nullptr) signature = choose_signature(signatures, has_default, requests);
    (route.*side).push_back(*find_port(signature->*side, *name));
  }
  for (const std::string& name : targets) {
    const auto tensor = session.find_tensor(name);
    TF_Operation* operation = tensor ? tensor->tensor.oper : session.find_operation(name);
    if (operation == nullptr) {
      throw Error(Code::kNotFound, "The graph has no node " + quote(name) + " to run as a target.");
    }
    route.targets.push_back(operation);
  }
  return finish(std::move(route));
}

}  // namespace gateway
