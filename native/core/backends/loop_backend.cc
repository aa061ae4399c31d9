#include "core/backends/loop_backend.h"

#include <algorithm>
#include <cstring>

namespace gateway {
namespace {

void require(bool condition) {
  if (!condition) throw Error(Code::kInvalidArgument, "Only TensorFlow can run this loop.");
}

Tensors answer_of(const Partition& partition, std::span<const Tensor> inputs) {
  auto outputs = partition.run(inputs);
  require(outputs.has_value());
  return std::move(*outputs);
}

Tensor item_of(const Tensor& sequence, size_t step) {
  const Shape shape = sequence.shape();
  Tensor item = Tensor::allocate(sequence.dtype(), std::span(shape).subspan(1));
  const size_t bytes = item.count() * info(item.dtype()).size;
  std::memcpy(item.data(), static_cast<char*>(sequence.data()) + bytes * step, bytes);
  return item;
}

}  // namespace

size_t count_steps(const LoopFlow& flow, std::span<const Tensor> inputs) {
  const int64_t steps = inputs[flow.sequences[0]].dim(0);
  require(flow.length == 0 || flow.length == steps);
  for (const size_t place : flow.sequences) require(inputs[place].dim(0) == steps);
  for (const size_t place : flow.lengths) {
    require(*static_cast<const int32_t*>(inputs[place].data()) == steps);
  }
  return static_cast<size_t>(steps);
}

Tensor room_for(const LoopFlow::Output& output, size_t steps, Shape of_step) {
  const auto length = static_cast<int64_t>(output.has_all_steps ? steps : 1);
  if (output.is_stacked) of_step.insert(of_step.begin(), length);
  return Tensor::allocate(DType::kFloat32, of_step);
}

LoopBackend::LoopBackend(const LoopPlan& plan)
    : flow_(plan.flow),
      ahead_(plan.ahead ? std::make_unique<Partition>(*plan.ahead) : nullptr),
      step_(plan.step) {}

// Returns the inputs, and after them the sequences that are computed ahead. `products` keeps those.
Tensors LoopBackend::with_products(std::span<const Tensor> inputs, Tensors& products) const {
  const int64_t steps = inputs[flow_.sequences[0]].dim(0);
  Tensors matrices, all;
  for (const size_t place : flow_.ahead_inputs) {
    const Tensor& sequence = inputs[place];
    matrices.push_back(sequence.view(Shape{steps * sequence.dim(1), sequence.dim(2)}));
  }
  if (ahead_) products = answer_of(*ahead_, matrices);
  for (const Tensor& input : inputs) all.push_back(input.view());
  for (const Tensor& each : products) {
    all.push_back(each.view(Shape{steps, each.dim(0) / steps, each.dim(1)}));
  }
  return all;
}

// The inputs of a step keep their shapes, and so its outputs do.
Tensors LoopBackend::infer(std::span<const Tensor> inputs) const {
  const size_t steps = count_steps(flow_, inputs), items = flow_.items();
  Tensors products, current, outputs, results;
  const Tensors all = with_products(inputs, products);
  for (const size_t place : flow_.step_inputs) current.push_back(all[place].view());
  for (size_t step = 0; step < steps; ++step) {
    for (size_t i = 0; i < items; ++i) current[i] = item_of(all[flow_.step_inputs[i]], step);
    outputs = answer_of(step_, current);
    for (size_t i = 0; i < flow_.outputs.size(); ++i) {
      const auto& output = flow_.outputs[i];
      const Tensor& given = outputs[output.of_step];
      if (step == 0) results.push_back(room_for(output, steps, given.shape()));
      if (output.has_all_steps || step + 1 == steps) {
        store(floats_of(given), results[i], output.has_all_steps * step);
      }
    }
    for (size_t i = 0; i < flow_.updates.size(); ++i) {
      if (!flow_.updates[i]) continue;
      const Tensor& state = outputs[*flow_.updates[i]];
      require(state.shape() == current[items + i].shape());
      current[items + i] = state.view();
    }
  }
  return results;
}

}  // namespace gateway
