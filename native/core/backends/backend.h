// A backend computes one partition of a graph in TensorFlow's place. Python's plan for the
// partition is in gateway/_backends/plan.py.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/tf/tensor.h"

namespace gateway {

// Says which tensors a backend may be given for one input of a partition.
struct PartitionInput {
  DType dtype;
  // A negative number stands for any size but zero. Wherever it recurs among the inputs of a
  // partition, it stands for the same size.
  Shape shape;
  float limit;  // of the magnitude of a float
};

// Describes one step of a partition that is computed row by row.
struct RowStep {
  std::string op;  // TensorFlow's name for it
  // These number the partition's inputs first, and then its steps. A row of one float is broadcast.
  std::vector<size_t> operands;
  Shape shape;           // of one row of its result, or of all of a constant
  std::string constant;  // the floats of a Const
  size_t start = 0;      // a Slice has the floats of its operand from this one on
};

// Describes one of the model's own inputs to a partition that skips padding.
struct PackedInput {
  std::string first_axis;  // has the "rows", or their "tokens", or else they all share it
  float limit;             // nothing is skipped in a call that has a float of larger magnitude
  std::optional<float> padding;  // a mask has this, 0 or 1, at padding, and else the other
};

// Says how the real tokens of a call are put into bins.
struct Packing {
  std::vector<PackedInput> inputs;
  std::vector<std::string> indices;  // the partition's further inputs, as bins.h names them
  bool reads_first;                  // whether it reads each row's first position
  int64_t token_work;                // the multiplications for each place in a bin
  int64_t pair_work;                 // and for each pair of places
  bool rounds = false;               // whether even a single bin has one of a few widths
};

struct LoopPlan;

// Describes a partition, as a graph for OpenVINO, as steps for the row backend or as a loop.
struct PartitionPlan {
  std::string backend;  // "openvino", "rows" or "loop"
  std::vector<PartitionInput> inputs;
  std::vector<DType> outputs;

  // This serialized GraphDef has placeholders "input_0", ... and ends in nodes "output_0", ...
  // With `weights`, it is OpenVINO's own XML for such a graph.
  std::string graph;
  std::string weights;
  double tolerance = 0;  // by which two compilations of the graph may differ, as in compare.h
  std::vector<std::pair<std::string, std::string>> properties;  // OpenVINO's
  std::vector<PartitionPlan> fixed;                             // faster copies, each for one shape
  std::optional<Packing> packing;                               // if the graph skips padding

  std::vector<RowStep> steps;  // of which the last ones are the outputs

  std::shared_ptr<const LoopPlan> loop;
};

// Says how the tensors of a loop flow. Places count the partition's inputs, and then the outputs of
// the plan that runs ahead of the loop.
struct LoopFlow {
  struct Output {
    size_t of_step;
    bool has_all_steps;  // or else the last
    bool is_stacked;     // along a new first axis
  };

  std::vector<size_t> sequences;  // which have an item for each step
  std::vector<size_t> lengths;    // which must equal the number of steps
  int64_t length;                 // as must this, unless it is 0
  std::vector<size_t> ahead_inputs;
  std::vector<size_t> step_inputs;             // the sequences, and then the first states
  std::vector<std::optional<size_t>> updates;  // the output of a step that replaces each state
  std::vector<Output> outputs;

  size_t items() const { return step_inputs.size() - updates.size(); }
};

// Describes a loop over sequences, by the plans of its step.
struct LoopPlan {
  LoopFlow flow;
  std::optional<PartitionPlan> ahead;  // computes more sequences, from the rows of all steps
  PartitionPlan step;                  // for the same backend
  int64_t threads;                     // which may share the rows of a call, on the row backend
};

// Owns one compiled partition. Any number of threads may run it at once.
class Backend {
 public:
  virtual ~Backend() = default;

  // The inputs must fit the plan. It throws if it cannot answer.
  virtual std::vector<Tensor> infer(std::span<const Tensor> inputs) const = 0;
};

// Says whether the tensors have those types and shapes.
bool fit(std::span<const Tensor> tensors, std::span<const PartitionInput> inputs);

// Copies those rows of each tensor.
std::vector<Tensor> rows_of(std::span<const Tensor> tensors, int64_t begin, int64_t end);

// Says whether no float exceeds the limit in magnitude, as NaN does.
bool is_within(std::span<const float> values, float limit);

inline std::span<const float> floats_of(const Tensor& tensor) {
  return {static_cast<const float*>(tensor.data()), tensor.count()};
}

// Writes the floats into a new tensor, after so many runs of as many floats.
inline void store(std::span<const float> values, const Tensor& into, size_t place) {
  std::ranges::copy(values, static_cast<float*>(into.data()) + place * values.size());
}

}  // namespace gateway
