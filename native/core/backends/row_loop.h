// Runs the loop of a recurrent layer on the row backend. The rows of a call are independent there,
// so each thread takes some of them through all the steps, and never waits for another.
#pragma once

#include <memory>

#include "core/backends/row_backend.h"

namespace gateway {

// Every tensor of the loop has the same rows: a sequence on its second axis, a state on its first.
class RowLoop : public Backend {
 public:
  explicit RowLoop(const LoopPlan& plan);
  std::vector<Tensor> infer(std::span<const Tensor> inputs) const override;

 private:
  struct Call {
    std::span<const Tensor> inputs;
    size_t steps, rows;
    std::vector<Tensor> results;
  };
  class Share;

  const LoopFlow flow_;
  const size_t threads_;
  const std::unique_ptr<const RowBackend> ahead_;
  const RowBackend step_;
};

}  // namespace gateway
