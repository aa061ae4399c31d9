#include "core/backends/row_backend.h"

#include <algorithm>
#include <limits>

#include "core/tf/float_mode.h"

namespace gateway {
namespace {

// An overflow could be hidden by a later op, in another way than TensorFlow hides it.
void require_finite(Row values) {
  if (!is_within(values, std::numeric_limits<float>::max())) {
    throw Error(Code::kInvalidArgument, "A value is not finite.");
  }
}

}  // namespace

void RowBackend::add_slot(size_t width, const float* constant) {
  slots_.push_back({width, constant, row_floats_});
  if (constant == nullptr) row_floats_ += width;
}

float* RowBackend::new_constant(const Shape& shape) {
  return static_cast<float*>(
      constants_.emplace_back(Tensor::allocate(DType::kFloat32, shape)).data());
}

void RowBackend::compute(const Step& step, const float* workspace, std::vector<Row>& operands,
                         std::span<float> result) const {
  operands.clear();
  for (const size_t operand : step.operands) operands.push_back(slots_[operand].in(workspace));
  step.op(operands, result);
}

// A step on constants alone, as a batch norm has several, is computed here and becomes one.
RowBackend::RowBackend(const PartitionPlan& plan) : inputs_(plan.inputs) {
  const TensorFlowFloatMode mode;
  const auto is_constant = [&](size_t slot) { return slots_.at(slot).constant != nullptr; };
  std::vector<Row> operands;
  for (const PartitionInput& input : plan.inputs) {
    add_slot(static_cast<size_t>(element_count(std::span(input.shape).subspan(1))), nullptr);
  }
  for (const RowStep& planned : plan.steps) {
    const auto width = static_cast<size_t>(element_count(planned.shape));
    if (planned.op == "Slice") {
      const Slot whole = slots_.at(planned.operands.at(0));
      slots_.push_back({width, whole.constant ? whole.constant + planned.start : nullptr,
                        whole.offset + planned.start});
      continue;
    }
    float* constant = nullptr;
    if (planned.op == "Const") {
      constant = new_constant(planned.shape);
      planned.constant.copy(reinterpret_cast<char*>(constant), width * sizeof(float));
    } else if (Step step{row_op(planned.op), planned.op == "MatMul", planned.operands,
                         slots_.size()};
               std::ranges::all_of(step.operands, is_constant)) {
      constant = new_constant(planned.shape);
      compute(step, nullptr, operands, {constant, width});
      require_finite({constant, width});
    } else {
      steps_.push_back(std::move(step));
    }
    add_slot(width, constant);
  }
  for (const RowStep& last : std::span(plan.steps).last(plan.outputs.size())) {
    output_rows_.push_back(last.shape);
  }
}

size_t RowBackend::work() const {
  constexpr size_t kForAFloat = 8;
  size_t total = kForAFloat * row_floats_;
  for (const Step& step : steps_) total += step.is_product ? slots_[step.operands[1]].width : 0;
  return total;
}

Shape RowBackend::output_shape(size_t place, int64_t rows) const {
  Shape shape{rows};
  shape.insert(shape.end(), output_rows_[place].begin(), output_rows_[place].end());
  return shape;
}

RowBackend::Workspace::Workspace(const RowBackend& backend, size_t rows)
    : backend_(backend),
      floats_(std::make_unique_for_overwrite<float[]>(rows * backend.row_floats_)) {}

std::span<float> RowBackend::Workspace::input(size_t row, size_t place) {
  const Slot& slot = backend_.slots_[place];
  return {start_of(row) + slot.offset, slot.width};
}

Row RowBackend::Workspace::output(size_t row, size_t place) const {
  return std::span(backend_.slots_).last(backend_.output_rows_.size())[place].in(start_of(row));
}

void RowBackend::Workspace::load(size_t row, size_t place, const void* numbers, size_t from) {
  const std::span<float> own = input(row, place);
  if (backend_.inputs_[place].dtype == DType::kBool) {
    std::copy_n(static_cast<const bool*>(numbers) + from * own.size(), own.size(), own.begin());
  } else {
    std::copy_n(static_cast<const float*>(numbers) + from * own.size(), own.size(), own.begin());
  }
}

void RowBackend::Workspace::run(size_t rows) {
  const auto& slots = backend_.slots_;
  for (const Step& step : backend_.steps_) {
    const Slot& result = slots[step.result];
    size_t row = 0;
    for (; step.is_product && row + kBlock <= rows; row += kBlock) {
      multiply_block(slots[step.operands[0]].in(start_of(row)), slots[step.operands[1]].constant,
                     {start_of(row) + result.offset, result.width}, backend_.row_floats_);
    }
    for (; row < rows; ++row) {
      backend_.compute(step, start_of(row), operands_,
                       {start_of(row) + result.offset, result.width});
    }
  }
  require_finite({start_of(0), rows * backend_.row_floats_});
}

std::vector<Tensor> RowBackend::infer(std::span<const Tensor> inputs) const {
  const auto rows = static_cast<size_t>(inputs[0].dim(0));
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < output_rows_.size(); ++i) {
    outputs.push_back(Tensor::allocate(DType::kFloat32, output_shape(i, inputs[0].dim(0))));
  }
  Workspace workspace(*this, std::min(rows, kBlock));
  for (size_t first = 0; first < rows; first += kBlock) {
    const size_t count = std::min(rows - first, kBlock);
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (size_t row = 0; row < count; ++row)
        workspace.load(row, i, inputs[i].data(), first + row);
    }
    workspace.run(count);
    for (size_t i = 0; i < outputs.size(); ++i) {
      for (size_t row = 0; row < count; ++row)
        store(workspace.output(row, i), outputs[i], first + row);
    }
  }
  return outputs;
}

}  // namespace gateway
