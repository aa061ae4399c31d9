#include "core/backends/row_backend.h"

#include <algorithm>
#include <limits>

#include "core/backends/row_ops.h"
#include "core/tf/float_mode.h"

namespace gateway {
namespace {

// Stands for one input or step. A constant has its floats, and any other a place in the workspace.
struct Slot {
  size_t width;
  const float* constant;
  size_t offset;

  Row in(const float* workspace) const { return {constant ? constant : workspace + offset, width}; }
};

class RowBackend : public Backend {
 public:
  explicit RowBackend(const PartitionPlan& plan);
  std::vector<Tensor> infer(std::span<const Tensor> inputs) const override;

 private:
  struct Step {
    RowOp op;
    std::vector<size_t> operands;
    size_t result;
  };

  void add_slot(size_t width, const float* constant);
  float* new_constant(const Shape& shape);
  void compute(const Step& step, const float* workspace, std::vector<Row>& operands,
               std::span<float> result) const;

  std::vector<Tensor> constants_;
  std::vector<Slot> slots_;
  std::vector<Step> steps_;
  std::vector<Shape> output_rows_;
  size_t workspace_floats_ = 0;
};

void RowBackend::add_slot(size_t width, const float* constant) {
  slots_.push_back({width, constant, workspace_floats_});
  if (constant == nullptr) workspace_floats_ += width;
}

float* RowBackend::new_constant(const Shape& shape) {
  return static_cast<float*>(
      constants_.emplace_back(Tensor::allocate(DType::kFloat32, shape)).data());
}

// An overflow could be hidden by a later op, in another way than TensorFlow hides it.
void RowBackend::compute(const Step& step, const float* workspace, std::vector<Row>& operands,
                         std::span<float> result) const {
  operands.clear();
  for (const size_t operand : step.operands) operands.push_back(slots_[operand].in(workspace));
  step.op(operands, result);
  if (!is_within(result, std::numeric_limits<float>::max())) {
    throw Error(Code::kInvalidArgument, "A value is not finite.");
  }
}

// A step on constants alone, as a batch norm has several, is computed here and becomes one.
RowBackend::RowBackend(const PartitionPlan& plan) {
  const TensorFlowFloatMode mode;
  const auto is_constant = [&](size_t slot) { return slots_.at(slot).constant != nullptr; };
  std::vector<Row> operands;
  for (const PartitionInput& input : plan.inputs) {
    add_slot(static_cast<size_t>(element_count(std::span(input.shape).subspan(1))), nullptr);
  }
  for (const RowStep& planned : plan.steps) {
    const auto width = static_cast<size_t>(element_count(planned.shape));
    float* constant = nullptr;
    if (planned.op == "Const") {
      constant = new_constant(planned.shape);
      planned.constant.copy(reinterpret_cast<char*>(constant), width * sizeof(float));
    } else if (Step step{row_op(planned.op), planned.operands, slots_.size()};
               std::ranges::all_of(step.operands, is_constant)) {
      constant = new_constant(planned.shape);
      compute(step, nullptr, operands, {constant, width});
    } else {
      steps_.push_back(std::move(step));
    }
    add_slot(width, constant);
  }
  for (const RowStep& last : std::span(plan.steps).last(plan.outputs.size())) {
    output_rows_.push_back(last.shape);
  }
}

std::vector<Tensor> RowBackend::infer(std::span<const Tensor> inputs) const {
  const int64_t rows = inputs[0].dim(0);
  std::vector<Tensor> outputs;
  for (const Shape& row : output_rows_) {
    Shape shape{rows};
    shape.insert(shape.end(), row.begin(), row.end());
    outputs.push_back(Tensor::allocate(DType::kFloat32, shape));
  }
  const auto workspace = std::make_unique_for_overwrite<float[]>(workspace_floats_);
  const auto output_slots = std::span(slots_).last(outputs.size());
  std::vector<Row> operands;
  for (size_t row = 0; row < static_cast<size_t>(rows); ++row) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Slot& slot = slots_[i];
      std::copy_n(static_cast<const float*>(inputs[i].data()) + row * slot.width, slot.width,
                  &workspace[slot.offset]);
    }
    for (const Step& step : steps_) {
      const Slot& slot = slots_[step.result];
      compute(step, workspace.get(), operands, {&workspace[slot.offset], slot.width});
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Row values = output_slots[i].in(workspace.get());
      std::ranges::copy(values, static_cast<float*>(outputs[i].data()) + row * values.size());
    }
  }
  return outputs;
}

}  // namespace

std::unique_ptr<const Backend> compile_for_rows(const PartitionPlan& plan) {
  return std::make_unique<RowBackend>(plan);
}

}  // namespace gateway
