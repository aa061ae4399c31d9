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

}  // namespace gateway
