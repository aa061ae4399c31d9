#include "core/parts/part.h"

#include <algorithm>
#include <limits>

#include "core/parts/openvino_engine.h"
#include "core/parts/row_engine.h"
#include "core/tf/float_mode.h"

namespace gateway {
namespace {

bool is_bounded(const Tensor& tensor, float limit) {
  return tensor.dtype() != DType::kFloat32 || is_within(floats_of(tensor), limit);
}

bool is_finite(const Tensor& tensor) {
  return is_bounded(tensor, std::numeric_limits<float>::max());
}

}  // namespace

Part::Part(const PartPlan& plan)
    : inputs_(plan.inputs),
      outputs_(plan.outputs),
      engine_(plan.steps.empty() ? compile_for_openvino(plan) : compile_for_rows(plan)) {}

std::optional<std::vector<Tensor>> Part::run(std::span<const Tensor> inputs) const {
  const TensorFlowFloatMode mode;
  try {
    if (fit(inputs, inputs_) &&
        std::ranges::equal(inputs, inputs_, is_bounded, {}, &PartInput::limit)) {
      auto outputs = engine_->infer(inputs);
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
