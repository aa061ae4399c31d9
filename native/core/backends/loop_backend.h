// Runs the loop of a recurrent layer, and has another backend compute each step. TensorFlow's own
// loop spends most of its time between the small ops of a step.
#pragma once

#include <memory>

#include "core/backends/partition.h"

namespace gateway {

// Gives each step all the rows at once. It suits large weights, and steps that mix their rows.
class LoopBackend : public Backend {
 public:
  explicit LoopBackend(const LoopPlan& plan);
  Tensors infer(std::span<const Tensor> inputs) const override;

 private:
  Tensors with_products(std::span<const Tensor> inputs, Tensors& products) const;

  const LoopFlow flow_;
  const std::unique_ptr<const Partition> ahead_;
  const Partition step_;
};

// Throws unless the loop's sequences and bounds agree on it.
size_t count_steps(const LoopFlow& flow, std::span<const Tensor> inputs);

// Makes the tensor for one of a loop's outputs.
Tensor room_for(const LoopFlow::Output& output, size_t steps, Shape of_step);

}  // namespace gateway
