// The row backend runs a small dense network a few rows at a time, on the calling thread. For a row
// or two, entering TensorFlow's kernels or OpenVINO costs more than the arithmetic does.
#pragma once

#include <memory>

#include "core/backends/backend.h"
#include "core/backends/row_ops.h"

namespace gateway {

// The plan's inputs are floats or booleans, and have the rows on their first axis.
class RowBackend : public Backend {
 public:
  // Holds the floats of some rows, for one thread.
  class Workspace {
   public:
    Workspace(const RowBackend& backend, size_t rows);

    std::span<float> input(size_t row, size_t place);
    Row output(size_t row, size_t place) const;

    // Fills one input of a row, with row `from` of a tensor's floats or booleans.
    void load(size_t row, size_t place, const void* numbers, size_t from);

    // Computes the first so many rows. Throws if a value is not finite.
    void run(size_t rows);

   private:
    float* start_of(size_t row) const { return &floats_[row * backend_.row_floats_]; }

    const RowBackend& backend_;
    const std::unique_ptr<float[]> floats_;
    std::vector<Row> operands_;
  };

  explicit RowBackend(const PartitionPlan& plan);
  std::vector<Tensor> infer(std::span<const Tensor> inputs) const override;

  Shape output_shape(size_t place, int64_t rows) const;

  // Says how many multiplications take as long as one row.
  size_t work() const;

 private:
  // Stands for one input or step. A constant has its floats, and any other a place in a workspace.
  struct Slot {
    size_t width;
    const float* constant;
    size_t offset;

    Row in(const float* floats) const { return {constant ? constant : floats + offset, width}; }
  };

  struct Step {
    RowOp op;
    bool is_product;
    std::vector<size_t> operands;
    size_t result;
  };

  void add_slot(size_t width, const float* constant);
  float* new_constant(const Shape& shape);
  void compute(const Step& step, const float* workspace, std::vector<Row>& operands,
               std::span<float> result) const;

  const std::vector<PartitionInput> inputs_;
  std::vector<Tensor> constants_;
  std::vector<Slot> slots_;
  std::vector<Step> steps_;
  std::vector<Shape> output_rows_;
  size_t row_floats_ = 0;
};

}  // namespace gateway
