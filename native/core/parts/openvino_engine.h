// Runs a part on OpenVINO, which reads TensorFlow's graphs itself.
#pragma once

#include <memory>

#include "core/parts/engine.h"

namespace gateway {

// OpenVINO must be open. Once the process's exit handlers run, a call of the result never returns.
std::unique_ptr<const Engine> compile_for_openvino(const PartPlan& plan);

}  // namespace gateway
