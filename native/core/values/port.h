// A port is one input or output of a call, resolved to the tensors of the graph that carry it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tf/tensor.h"

namespace gateway {

// Says how a value lies in tensors. A ragged one is flat values, then row splits from the
// outermost. A sparse one is indices, values and the dense shape.
enum class Kind : int { kDense = 0, kRagged = 1, kSparse = 2 };

// Names one tensor of the graph.
struct Endpoint {
  TF_Output tensor;
  DType dtype;  // the graph's, since old exporters misstate it
};

// Says what a call must give for one input, or gets for one output.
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

// Holds the tensors of one output of a call. It may outlive the model.
struct Output {
  Kind kind;
  std::vector<Tensor> parts;
};

}  // namespace gateway
