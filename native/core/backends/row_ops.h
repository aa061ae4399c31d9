// Computes TensorFlow's ops on one row of finite floats. gateway/_backends/rows/steps.py decides
// which nodes they stand for, and has checked the widths.
#pragma once

#include <span>
#include <string>

namespace gateway {

using Row = std::span<const float>;
using RowOp = void (*)(std::span<const Row> operands, std::span<float> result);

// Finds an op by TensorFlow's name. A reduction and a softmax take the whole row.
RowOp row_op(const std::string& name);

// So many rows are multiplied together, which reads each weight once for them all.
constexpr size_t kBlock = 4;

// Takes the first row of a block and its result. Each of the others lies `stride` floats further
// on.
void multiply_block(Row row, const float* weights, std::span<float> result, size_t stride);

}  // namespace gateway
