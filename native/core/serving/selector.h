// A selector says what a caller wants to run, by names alone. It is valid for any version.
#pragma once

#include <compare>
#include <optional>
#include <string>

#include "core/session/resolve.h"

namespace gateway {

struct Selector {
  bool is_by_graph_names = false;
  std::optional<std::string> key = {};  // of the signature, or none for the default one
  Names inputs = {};                    // in the order of the call's arguments
  Names outputs = {};                   // the signature's outputs that are wanted, or none for all
  Names fetches = {};                   // tensors of the graph, in place of a signature's outputs
  Names targets = {};

  auto operator<=>(const Selector&) const = default;
};

// Numbers a selector within one model, so that a call looks up no name.
using SelectorId = uint32_t;

}  // namespace gateway
