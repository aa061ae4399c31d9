// A port is one input or output of a call, resolved to the tensors of the graph that carry it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tf/tensor.h"

namespace gateway {

// How a value lies in tensors. Ragged: flat values, then row splits from the outermost.
// Sparse: indices, values, dense shape.
enum class Kind : int { kDense = 0, kRagged = 1, kSparse = 2 };

struct Endpoint {
  TF_Output tensor;
  DType dtype;  // the graph's, since old exporters misstate it
};

struct Port {
  std::string name;
  std::string label;  // how a message begins: Input "x" of signature "serving_default"
  Kind kind = Kind::kDense;
  std::vector<Endpoint> parts;
  std::vector<std::string> flat_names;
  std::optional<Shape> shape;
  bool optional = false;
  bool borrows = false;  // whether an input may be read where the caller has it

  DType dtype() const { return parts[kind == Kind::kSparse ? 1 : 0].dtype; }
};

}  // namespace gateway
