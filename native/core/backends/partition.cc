#include "core/backends/partition.h"

#include <algorithm>
#include <limits>

#include "core/backends/openvino_backend.h"
#include "core/backends/row_backend.h"
#include "core/tf/float_mode.h"

namespace gateway {
namespace {

bool is_bounded(const Tensor& tensor, float limit) {
  return tensor.dtype() != DType::kFloat32 || is_within(floats_of(tensor), limit);
}

bool is_finite(const Tensor& tensor) {
  return is_bounded(tensor, std::numeric_limits<float>::max());
}

std::unique_ptr<const Backend> compile(const PartitionPlan& plan) {
  if (plan.backend == "openvino") return compile_for_openvino(plan);
  if (plan.backend == "rows") return compile_for_rows(plan);
  throw Error(Code::kInternal, "There is no backend " + quote(plan.backend) + ".");
}

}  // namespace

Partition::Partition(const PartitionPlan& plan)
    : inputs_(plan.inputs), outputs_(plan.outputs), backend_(compile(plan)) {}

std::optional<std::vector<Tensor>> Partition::run(std::span<const Tensor> inputs) const {
  const TensorFlowFloatMode mode;
  try {
    if (fit(inputs, inputs_) &&
        std::ranges::equal(inputs, inputs_, is_bounded, {}, &PartitionInput::limit)) {
      auto outputs = backend_->infer(inputs);
      if (std::ranges::all_of(outputs, is_finite)) {
        answered_.add(1);
        return outputs;
      }
    }
  } catch (const Error&) {
    // TensorFlow now answers, or fails in its own words.
  }
  declined_.add(1);
  return std::nullopt;
}

}  // namespace gateway
