// Runs a partition on OpenVINO, which reads TensorFlow's graphs itself.
#pragma once

#include <memory>

#include "core/backends/backend.h"

namespace gateway {

// The plan's NUM_STREAMS is the fewest streams: under concurrent calls, the result uses more.
// OpenVINO must be open. Once the process's exit handlers run, a call of the result never returns.
std::unique_ptr<const Backend> compile_for_openvino(const PartitionPlan& plan);

}  // namespace gateway
