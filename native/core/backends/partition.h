// A partition is a piece of a graph that a backend runs in TensorFlow's place.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/backends/backend.h"
#include "core/backends/packer.h"

namespace gateway {

// Keeps from a backend what only TensorFlow can answer. Any number of threads may run it at once.
class Partition {
 public:
  explicit Partition(const PartitionPlan& plan);

  // Returns the outputs, or nothing if TensorFlow must run the partition after all. A backend
  // treats NaN, infinity, empty tensors and wrong shapes in its own way, so this declines those in
  // the inputs, whatever fails, and any output that is not finite.
  std::optional<Tensors> run(std::span<const Tensor> inputs) const;

  // Gives each call what `run` would. If it skips padding, one run serves all that allow it.
  std::vector<std::optional<Tensors>> run_together(std::span<const Tensors> calls) const;

  // Returns null unless it skips padding.
  const Packer* packer() const { return packer_.get(); }

  const std::vector<DType>& outputs() const { return outputs_; }
  int64_t answered() const { return answered_.total(); }
  int64_t declined() const { return declined_.total(); }

 private:
  bool accepts(std::span<const Tensor> inputs) const;
  std::optional<Tensors> infer(std::span<const Tensor> inputs) const;

  const std::vector<PartitionInput> inputs_;
  const std::vector<DType> outputs_;
  const std::unique_ptr<const Packer> packer_;
  const std::unique_ptr<const Backend> backend_;
  mutable Counter answered_;
  mutable Counter declined_;
};

using Partitions = std::vector<std::shared_ptr<const Partition>>;

}  // namespace gateway
