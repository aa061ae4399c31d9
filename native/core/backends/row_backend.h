// The row backend runs a small dense network one row at a time, on the calling thread. For a row or
// two, entering TensorFlow's kernels or OpenVINO costs more than the arithmetic does.
#pragma once

#include <memory>

#include "core/backends/backend.h"

namespace gateway {

// The plan's inputs are float32, and have the rows on their first axis.
std::unique_ptr<const Backend> compile_for_rows(const PartitionPlan& plan);

}  // namespace gateway
