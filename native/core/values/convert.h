// Copies a caller's elements into a tensor of the type that the graph wants.
#pragma once

#include <span>
#include <string>

#include "core/values/argument.h"

namespace gateway {

// Whether data of one type can mean the other. Single values may still not fit.
bool convertible(DType from, DType to);

// An element that the target type cannot hold.
struct Misfit {
  size_t index;
  std::string value;
  const char* reason;
};

// `shape` has as many elements as `array`, and the types are convertible. Throws Misfit.
Tensor to_tensor(const Array& array, DType dtype, std::span<const int64_t> shape);

}  // namespace gateway
