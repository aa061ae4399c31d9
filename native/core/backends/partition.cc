#include "core/backends/partition.h"

#include <algorithm>
#include <limits>

#include "core/backends/loop_backend.h"
#include "core/backends/openvino_backend.h"
#include "core/backends/row_loop.h"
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
  if (plan.backend == "rows") return std::make_unique<RowBackend>(plan);
  if (plan.loop && plan.loop->step.backend == "rows") return std::make_unique<RowLoop>(*plan.loop);
  if (plan.loop) return std::make_unique<LoopBackend>(*plan.loop);
  throw Error(Code::kInternal, "There is no backend " + quote(plan.backend) + ".");
}

}  // namespace

Partition::Partition(const PartitionPlan& plan)
    : inputs_(plan.inputs.begin(),
              plan.inputs.end() - (plan.packing ? std::ssize(plan.packing->indices) : 0)),
      outputs_(plan.outputs),
      packer_(plan.packing ? std::make_unique<Packer>(*plan.packing) : nullptr),
      backend_(compile(plan)) {}

bool Partition::accepts(std::span<const Tensor> inputs) const {
  return fit(inputs, inputs_) && (!packer_ || packer_->accepts(inputs)) &&
         std::ranges::equal(inputs, inputs_, is_bounded, {}, &PartitionInput::limit);
}

std::optional<Tensors> Partition::infer(std::span<const Tensor> inputs) const {
  const TensorFlowFloatMode mode;
  try {
    auto outputs = packer_ ? backend_->infer(packer_->with_bins(inputs)) : backend_->infer(inputs);
    if (std::ranges::all_of(outputs, is_finite)) return outputs;
  } catch (const Error&) {
    // TensorFlow now answers, or fails in its own words.
  }
  return std::nullopt;
}

std::optional<Tensors> Partition::run(std::span<const Tensor> inputs) const {
  auto outputs = accepts(inputs) ? infer(inputs) : std::nullopt;
  (outputs ? answered_ : declined_).add(1);
  return outputs;
}

std::vector<std::optional<Tensors>> Partition::run_together(std::span<const Tensors> calls) const {
  std::vector<std::optional<Tensors>> answers(calls.size());
  std::vector<const Tensors*> fitting;
  for (const Tensors& call : calls) {
    if (packer_ && accepts(call) && packer_->may_pad(call)) fitting.push_back(&call);
  }
  const auto inputs = fitting.size() > 1 ? packer_->joined(fitting) : std::nullopt;
  if (const auto outputs = inputs && fit(*inputs, inputs_) ? infer(*inputs) : std::nullopt) {
    answered_.add(1);
    int64_t end = 0;
    for (const Tensors* call : fitting) {
      const int64_t begin = std::exchange(end, end + packer_->rows_of(*call));
      answers[static_cast<size_t>(call - calls.data())] = rows_of(*outputs, begin, end);
    }
  }
  for (size_t i = 0; i < calls.size(); ++i) {
    if (!answers[i]) answers[i] = run(calls[i]);
  }
  return answers;
}

}  // namespace gateway
